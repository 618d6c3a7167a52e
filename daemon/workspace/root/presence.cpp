#include "workspace/root/presence.h"

#include <fcntl.h>

#include "base/text.h"
#include "workspace/root/patch_lock.h"

namespace cordon::workspace {

Result<> follow_replacement(const Workspace& workspace) {
  const std::string& path = workspace.path();
  struct stat held{};
  struct stat found{};
  if (::fstat(workspace.root().fd(), &held) != 0) return fail_errno("cannot inspect the workspace");
  if (::lstat(path.c_str(), &found) == 0 && found.st_dev == held.st_dev && found.st_ino == held.st_ino)
    return {};

  // So that no patch has its files in two folders. Where there is no lock to be had, no patch runs either.
  const auto lock = PatchLock::exclusive(workspace);
  const Fd folder = sandbox::open_without_symlinks(path, O_RDONLY | O_DIRECTORY);
  if (!folder && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP)) {
    return fail(
        Code::not_found,
        "The workspace {} is gone. Ask the user to put a folder back there (a symlink does not count), "
        "or to start Cordon on another.",
        visible(path));
  }
  if (!folder || ::fstat(folder.get(), &found) != 0)
    return fail_errno("cannot open the workspace {}", visible(path));
  if (found.st_uid != held.st_uid) {
    return fail(Code::permission_denied,
                "The workspace {} was replaced by another user's folder. Ask the user to restart Cordon.",
                visible(path));
  }
  // In place, because other threads are using the number.
  if (::dup3(folder.get(), workspace.root().fd(), O_CLOEXEC) < 0)
    return fail_errno("cannot open the workspace {}", visible(path));
  return {};
}

}  // namespace cordon::workspace
