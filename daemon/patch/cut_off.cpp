#include "patch/cut_off.h"

#include "base/crypto.h"
#include "base/text.h"
#include "workspace/git_data/objects.h"

namespace cordon::patch {

bool is_blob(std::string_view bytes, std::string_view name) {
  if (name.empty()) return false;
  return to_hex(git_data::blob_id(bytes, 20)).starts_with(name) ||
         to_hex(git_data::blob_id(bytes, 32)).starts_with(name);
}

bool is_cut_off(const FileEdit& edit, Hashes hashes, size_t following) {
  if (edit.cut_sign == CutSign::none) return false;
  if (edit.hunks.empty()) return hashes != Hashes::confirm;
  const Hunk& last = edit.hunks.back();
  // Such a diff has all of this file's changes, but may have lost further files.
  if (hashes == Hashes::confirm)
    return last.missing_old_lines > 0 && last.context_after() < usual_context && following > 0;
  if (hashes == Hashes::contradict || edit.cut_sign == CutSign::certain) return true;
  // If the file ends here, counts that want more of its lines cannot be right.
  return edit.cut_sign == CutSign::short_hunk && (last.missing_old_lines == 0 || following > 0);
}

std::string cut_off_warning(const FileEdit& edit) {
  if (edit.cut_sign == CutSign::none || edit.hunks.empty()) return "";
  return fmt::format(
      "The diff ends in {} {}. If it was cut off, check that file and send the rest.", visible(edit.path),
      edit.hunks.back().is_short ? "with fewer lines than its header counts" : "without a newline");
}

}  // namespace cordon::patch
