// Notices a mount or an unmount in the workspace or its Git data.

#pragma once

#include <cstdint>
#include <mutex>
#include <string>

#include "base/error.h"
#include "base/fd.h"
#include "workspace/root/workspace.h"

namespace cordon::workspace {

/// inotify reports no mounts, and a cell keeps the mounts that it began with. After a change, guards that
/// were planned on the old mounts would miss their files. Thread-safe.
class MountWatch {
 public:
  explicit MountWatch(const Workspace& workspace) : workspace_(workspace) {}

  /// A number that grows with each change. It costs one poll() unless some mount of the host has changed.
  Result<uint64_t> version();

 private:
  const Workspace& workspace_;
  std::mutex mutex_;
  /// /proc/self/mountinfo. It is closed if reading it failed, so that the next call reads it again.
  Fd table_;
  std::string mounts_;
  uint64_t version_ = 0;
};

}  // namespace cordon::workspace
