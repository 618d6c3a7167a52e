// The lock that keeps readers from seeing half a patch.

#pragma once

#include "base/error.h"
#include "base/file_lock.h"
#include "workspace/root/workspace.h"

namespace cordon::workspace {

/// It works across threads and processes. A patch holds it alone and file tools share it. Destroying the
/// object releases it.
/// A waiting patch goes before later readers, so a caller that holds the lock must not take it again.
class PatchLock {
 public:
  /// Reading goes on without the lock where the state folder is unusable, since no patch can run then.
  static PatchLock shared(const Workspace& workspace);
  static Result<PatchLock> exclusive(const Workspace& workspace);

 private:
  explicit PatchLock(FileLock lock) : lock_(std::move(lock)) {}
  FileLock lock_;
};

}  // namespace cordon::workspace
