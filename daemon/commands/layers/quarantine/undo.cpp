#include "commands/layers/quarantine/undo.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "commands/layers/quarantine/items.h"
#include "sandbox/root.h"

namespace cordon::quarantine {
namespace {

/// A symlink is kept as a file that holds its target. Nothing that is kept can be run.
Result<std::string> keep_copy(const Correction& correction, const Item& found,
                              const std::string& keep_folder) {
  if (found.kind == Item::Kind::other) return fail(Code::not_a_file, "it cannot be copied");
  TRY(make_private_folders(keep_folder));
  const Fd folder(::open(keep_folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  const std::string name = fmt::format("{}-{}-{}", format_time(unix_seconds_now()), random_hex(4),
                                       base_name(correction.path).substr(0, 64));
  TRY(replace_file(folder.get(), name, found.content, S_IRUSR | S_IWUSR));
  return join_path(keep_folder, name);
}

Result<std::string> reopen(const std::string& path, const Item& closed) {
  constexpr mode_t needed = S_IRUSR | S_IXUSR;
  if ((closed.mode & needed) == needed)
    return fail(Code::git_error, "it lies too deep to be searched for repositories, and must be removed");
  if (!open_git_folder(path, needed)) return fail_errno("cannot open it");
  return "";
}

}  // namespace

Result<std::string> undo(const Correction& correction, const std::string& keep_folder) {
  if (correction.reopens_folder()) return reopen(correction.path, *correction.found);
  const std::string parent(parent_path(correction.path));
  const std::string name(base_name(correction.path));
  const Fd folder = open_git_folder(parent, S_IRWXU);
  if (!folder) return fail_errno("cannot open its folder");

  Result<std::string> kept = correction.found ? keep_copy(correction, *correction.found, keep_folder) : "";
  if (!kept) {
    const std::string aside = inert_name(name);
    if (::renameat(folder.get(), name.c_str(), folder.get(), aside.c_str()) != 0)
      return fail_errno("cannot rename it");
    kept = join_path(parent, aside);
  }
  const Result<> restored =
      correction.wanted ? write_item(folder.get(), name, *correction.wanted) : Result<>();
  // Where the old file cannot be put back, as on a full disk, none is safer than the new one.
  if ((!correction.wanted || !restored) && ::unlinkat(folder.get(), name.c_str(), 0) != 0 && errno != ENOENT)
    return fail_errno("cannot remove it");
  if (!restored)
    return fail(restored.error().code, "{}; it was moved to {}", restored.error().message, *kept);
  return kept;
}

}  // namespace cordon::quarantine
