// Hiding the host's Unix sockets that lie in read-only parts of the view.
//
// A read-only mount does not stop a connection. Landlock does from ABI 9 on, but its rules only add, so the
// right that commands need in their home folder and /tmp also covers whatever is mounted below those.

#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/fd.h"
#include "sandbox/launch.h"

namespace cordon::cell {

/// It asks the kernel which names are bound in the daemon's network namespace, so it walks no folder.
/// Thread-safe.
class HostSockets {
 public:
  /// Adds a guard for each socket that `view` or the launch's grants show read-only.
  Result<> hide(const sandbox::View& view, sandbox::Launch& launch);

 private:
  /// The paths that sockets were bound to, with the symlinks in their folders resolved.
  Result<std::vector<std::string>> bound_paths();

  std::mutex mutex_;
  Fd netlink_;
  /// By the name that was bound.
  std::map<std::string, std::string> real_paths_;
  std::chrono::steady_clock::time_point next_full_listing_;
};

}  // namespace cordon::cell
