// The lock that keeps readers from seeing half a patch.

#pragma once

#include <chrono>
#include <cstdint>
#include <stop_token>

#include "base/error.h"
#include "base/file_lock.h"
#include "workspace/root/workspace.h"

namespace cordon::workspace {

/// It works across threads and processes. A patch holds it alone and file tools share it. Destroying the
/// object releases it. A wait that runs out is `workspace_busy`.
/// A waiting patch goes before later readers, so a caller that holds the lock must not take it again.
class PatchLock {
 public:
  /// Reading goes on without the lock where the state folder is unusable, since no patch can run then.
  static Result<PatchLock> shared(const Workspace& workspace, const std::stop_token& cancelled = {});
  /// For a reader that is soon done. It passes a patch that is itself waiting for a slower reader.
  static Result<PatchLock> shared_briefly(const Workspace& workspace,
                                          std::chrono::milliseconds timeout = usual_lock_wait);
  static Result<PatchLock> exclusive(const Workspace& workspace, const std::stop_token& cancelled = {},
                                     std::chrono::milliseconds timeout = usual_lock_wait);

  /// The holder of the exclusive lock calls this before it changes any file.
  void announce_change() const;

 private:
  friend class PatchWatch;
  explicit PatchLock(FileLock lock) : lock_(std::move(lock)) {}
  static Result<PatchLock> for_reader(Result<FileLock> lock);

  FileLock lock_;
};

/// For a reader that may take too long to keep patches waiting. It holds no lock, and learns afterwards
/// whether it may have seen half a patch.
class PatchWatch {
 public:
  /// Waits for a patch that is being written.
  static Result<PatchWatch> begin(const Workspace& workspace);

  bool saw_a_patch() const;

 private:
  PatchWatch(const Workspace& workspace, uint64_t changes) : workspace_(&workspace), changes_(changes) {}

  const Workspace* workspace_;
  uint64_t changes_;
};

}  // namespace cordon::workspace
