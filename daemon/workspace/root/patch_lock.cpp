#include "workspace/root/patch_lock.h"

#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "base/shortage.h"

namespace cordon::workspace {
namespace {

using std::chrono::milliseconds;

// Two bytes of the file are locked. Everyone passes the turnstile on the way to the lock, and a patch stands
// in it while it waits, so a stream of overlapping reads cannot keep a patch out for ever.
constexpr off_t turnstile_byte = 0;
constexpr off_t lock_byte = 1;

/// Long enough for the brief readers that hold the lock to finish, so that a waiting patch gets its turn.
constexpr milliseconds brief_turnstile_wait{50};

/// The lock is in the state folder, not on the workspace's own folder, which a command could lock for ever.
std::string patch_lock_path(const Workspace& workspace) {
  return workspace.state_folder() + "/patch.lock";
}

/// The turnstile only orders those who wait, so whoever is not through it in time goes on to the lock.
Result<FileLock> take_lock(const Workspace& workspace, bool shared, milliseconds at_turnstile,
                           milliseconds timeout, const std::stop_token& cancelled) {
  constexpr std::string_view name = "the workspace";
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  Fd file = TRY(open_lock_file(patch_lock_path(workspace)));
  const Result<FileLock> turnstile = FileLock::borrowing(
      file.get(), name,
      {.shared = shared, .byte = turnstile_byte, .timeout = at_turnstile, .cancelled = cancelled});
  if (!turnstile && !is_busy(turnstile.error())) return std::unexpected(turnstile.error());
  const auto left = std::chrono::ceil<milliseconds>(deadline - std::chrono::steady_clock::now());
  return FileLock::adopting(file, name,
                            {.shared = shared,
                             .byte = lock_byte,
                             .timeout = std::max(left, milliseconds(1)),
                             .cancelled = cancelled});
}

/// The file's contents are a count of the patches that have begun to write.
uint64_t count_of_changes(int file) {
  uint64_t count = 0;
  return ::pread(file, &count, sizeof count, 0) == sizeof count ? count : 0;
}

}  // namespace

Result<PatchLock> PatchLock::for_reader(Result<FileLock> lock) {
  if (!lock && is_busy(lock.error())) return std::unexpected(std::move(lock.error()));
  return PatchLock(std::move(lock).value_or(FileLock()));
}

Result<PatchLock> PatchLock::shared(const Workspace& workspace, const std::stop_token& cancelled) {
  return for_reader(take_lock(workspace, true, usual_lock_wait, usual_lock_wait, cancelled));
}

Result<PatchLock> PatchLock::shared_briefly(const Workspace& workspace, milliseconds timeout) {
  return for_reader(take_lock(workspace, true, brief_turnstile_wait, timeout, {}));
}

Result<PatchLock> PatchLock::exclusive(const Workspace& workspace, const std::stop_token& cancelled,
                                       milliseconds timeout) {
  auto lock = take_lock(workspace, false, timeout, timeout, cancelled);
  if (lock) return PatchLock(std::move(*lock));
  if (lock.error().code != Code::no_space && !is_busy(lock.error()) &&
      !is_shortage(lock.error().system_error))
    lock.error().code = Code::runtime_dir_unwritable;
  return std::unexpected(std::move(lock.error()));
}

void PatchLock::announce_change() const {
  const uint64_t count = count_of_changes(lock_.fd()) + 1;
  // Where this cannot be written, neither can the journal beside it, and no file changes.
  std::ignore = ::pwrite(lock_.fd(), &count, sizeof count, 0);
}

Result<PatchWatch> PatchWatch::begin(const Workspace& workspace) {
  const PatchLock lock = TRY(PatchLock::shared_briefly(workspace));
  return PatchWatch(workspace, count_of_changes(lock.lock_.fd()));
}

bool PatchWatch::saw_a_patch() const {
  const Result<Fd> file = open_lock_file(patch_lock_path(*workspace_));
  return file && count_of_changes(file->get()) != changes_;
}

}  // namespace cordon::workspace
