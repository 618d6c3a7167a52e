#include "workspace/patch_lock.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/io.h"

namespace cordon::workspace {
namespace {

/// The lock is in the state folder, not on the workspace's own folder, which a command could lock for ever.
Result<Fd> take_lock(const Workspace& workspace, int operation) {
  const std::string path = workspace.state_folder() + "/patch.lock";
  const auto open_lock = [&] { return Fd(::open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600)); };
  Fd file = open_lock();
  if (!file && errno == ENOENT) {
    TRY(make_private_folders(workspace.state_folder()));
    file = open_lock();
  }
  if (!file || retry_interrupted([&] { return ::flock(file.get(), operation); }) != 0) {
    return fail_errno("cannot lock {}", path);
  }
  return file;
}

}  // namespace

PatchLock PatchLock::shared(const Workspace& workspace) {
  return PatchLock(take_lock(workspace, LOCK_SH).value_or(Fd()));
}

Result<PatchLock> PatchLock::exclusive(const Workspace& workspace) {
  auto file = take_lock(workspace, LOCK_EX);
  if (!file) return fail(Code::runtime_dir_unwritable, "{}", file.error().message);
  return PatchLock(std::move(*file));
}

}  // namespace cordon::workspace
