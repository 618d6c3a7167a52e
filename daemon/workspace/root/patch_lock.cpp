#include "workspace/root/patch_lock.h"

#include <fcntl.h>

#include "base/io.h"
#include "base/shortage.h"

namespace cordon::workspace {
namespace {

// Two bytes of the file are locked. Everyone passes the turnstile on the way to the lock, and a patch stands
// in it while it waits, so a stream of overlapping reads cannot keep a patch out for ever.
constexpr off_t turnstile_byte = 0;
constexpr off_t lock_byte = 1;

/// These locks belong to the open file, so they hold between threads too, and end with the process.
bool set_lock(const Fd& file, off_t byte, short type) {
  struct flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
  return retry_interrupted([&] { return ::fcntl(file.get(), F_OFD_SETLKW, &range); }) == 0;
}

/// The lock is in the state folder, not on the workspace's own folder, which a command could lock for ever.
Result<Fd> take_lock(const Workspace& workspace, short type) {
  const std::string path = workspace.state_folder() + "/patch.lock";
  const auto open_lock = [&] { return Fd(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)); };
  Fd file = open_lock();
  if (!file && errno == ENOENT) {
    TRY(make_private_folders(workspace.state_folder()));
    file = open_lock();
  }
  if (!file || !set_lock(file, turnstile_byte, type) || !set_lock(file, lock_byte, type) ||
      !set_lock(file, turnstile_byte, F_UNLCK)) {
    return fail_errno("cannot lock {}", path);
  }
  return file;
}

}  // namespace

PatchLock PatchLock::shared(const Workspace& workspace) {
  return PatchLock(take_lock(workspace, F_RDLCK).value_or(Fd()));
}

Result<PatchLock> PatchLock::exclusive(const Workspace& workspace) {
  auto file = take_lock(workspace, F_WRLCK);
  if (file) return PatchLock(std::move(*file));
  if (file.error().code != Code::no_space && !is_shortage(file.error().system_error))
    file.error().code = Code::runtime_dir_unwritable;
  return std::unexpected(std::move(file.error()));
}

}  // namespace cordon::workspace
