#pragma once

#include "base/error.h"
#include "base/fd.h"
#include "workspace/root/workspace.h"

namespace cordon::workspace {

/// The workspace's patch lock, across threads and processes. A patch holds it alone and file tools share it,
/// so they never see half a patch. Destroying it releases it.
/// A waiting patch goes before later readers, so a caller that holds the lock must not take it again.
class PatchLock {
 public:
  /// Reading goes on without the lock where the state folder is unusable, since no patch can run then.
  static PatchLock shared(const Workspace& workspace);
  static Result<PatchLock> exclusive(const Workspace& workspace);

 private:
  explicit PatchLock(Fd file) : file_(std::move(file)) {}
  Fd file_;
};

}  // namespace cordon::workspace
