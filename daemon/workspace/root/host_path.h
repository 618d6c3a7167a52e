// Follows a path on the host without trusting the symlinks that a command could have made.

#pragma once

#include <string>
#include <vector>

#include "base/error.h"

namespace cordon::workspace {

struct HostLink {
  /// Where the symlink is. Its folders are real.
  std::string path;
  std::string target;
};

/// A host path followed to its end. Recreating `links` makes the original spelling work in the sandbox too.
struct HostPath {
  std::string real;
  std::vector<HostLink> links;
  bool is_folder = false;
};

/// Follows an absolute path. A symlink below one of the `writable` folders is `symlink_escape`, since a
/// command may have put it there to bring some other place into the view.
Result<HostPath> trace_host_path(const std::string& path, const std::vector<std::string>& writable);

/// Whether an absolute path lies in one of the `writable` folders, or is reached through a symlink there. A
/// missing path is judged by its nearest existing parent, in which a command could create it.
bool can_be_changed(std::string path, const std::vector<std::string>& writable);

bool is_within_any(const std::string& path, const std::vector<std::string>& folders);

}  // namespace cordon::workspace
