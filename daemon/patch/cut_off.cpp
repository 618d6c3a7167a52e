#include "patch/cut_off.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/text.h"
#include "workspace/git_data/objects.h"

namespace cordon::patch {
namespace {

/// Whether the lines that a hunk lacks can be the rest of a hunk whose counts are right.
bool may_go_on(const Hunk& hunk, size_t following) {
  const size_t before = hunk.context_before();
  const size_t after = hunk.context_after();
  const auto [fewer, more] = std::minmax(hunk.missing_old_lines, hunk.missing_new_lines);
  if (hunk.missing_old_lines > following) return after == 0 && following > 0;
  if (after == 0) return true;

  // At the top of a file, a hunk does not show how much context its sender gives.
  const bool is_at_top = hunk.stated_start == 0U && before < usual_context;
  const bool counts_to_the_end = hunk.missing_old_lines == following;
  // Less context than diff gives, and as much after as before, is how a finished hunk is written by hand.
  if (before < usual_context && after >= before && (!is_at_top || counts_to_the_end)) return false;
  const size_t context = is_at_top ? usual_context : std::min(before, usual_context);
  const bool lacks_context = fewer == more && after + more <= usual_context;
  const bool lacks_a_change = counts_to_the_end || (fewer >= context && more > context);
  return lacks_context || lacks_a_change;
}

}  // namespace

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
  return edit.cut_sign == CutSign::short_hunk && may_go_on(last, following);
}

std::string cut_off_warning(const FileEdit& edit) {
  if (edit.cut_sign == CutSign::none || edit.hunks.empty()) return "";
  return fmt::format(
      "The diff ends in {} {}. If it was cut off, check that file and send the rest.", visible(edit.path),
      edit.hunks.back().is_short ? "with fewer lines than its header counts" : "without a newline");
}

}  // namespace cordon::patch
