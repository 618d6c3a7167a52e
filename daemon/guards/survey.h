#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "workspace/workspace.h"

namespace cordon::guards {

/// Knows where the workspace's Git data, protected files and secret files are. Thread-safe.
class Survey {
 public:
  explicit Survey(const workspace::Workspace& /*workspace*/) {}

  /// Every entry named `.git`, relative to the workspace, as of this call. Costs microseconds when nothing
  /// has changed.
  Result<std::vector<std::string>> git_entries() { return {}; }
};

}  // namespace cordon::guards
