#include "workspace/root/patch_lock.h"

#include "base/shortage.h"

namespace cordon::workspace {
namespace {

// Two bytes of the file are locked. Everyone passes the turnstile on the way to the lock, and a patch stands
// in it while it waits, so a stream of overlapping reads cannot keep a patch out for ever.
constexpr off_t turnstile_byte = 0;
constexpr off_t lock_byte = 1;

/// The lock is in the state folder, not on the workspace's own folder, which a command could lock for ever.
Result<FileLock> take_lock(const Workspace& workspace, bool shared) {
  const std::string path = workspace.state_folder() + "/patch.lock";
  Fd file = TRY(open_lock_file(path));
  const FileLock turnstile =
      TRY(FileLock::borrowing(file.get(), path, {.shared = shared, .byte = turnstile_byte}));
  return FileLock::adopting(file, path, {.shared = shared, .byte = lock_byte});
}

}  // namespace

PatchLock PatchLock::shared(const Workspace& workspace) {
  return PatchLock(take_lock(workspace, true).value_or(FileLock()));
}

Result<PatchLock> PatchLock::exclusive(const Workspace& workspace) {
  auto lock = take_lock(workspace, false);
  if (lock) return PatchLock(std::move(*lock));
  if (lock.error().code != Code::no_space && !is_shortage(lock.error().system_error))
    lock.error().code = Code::runtime_dir_unwritable;
  return std::unexpected(std::move(lock.error()));
}

}  // namespace cordon::workspace
