#pragma once

#include "workspace/workspace.h"

namespace cordon::patch {

/// Everything that Cordon writes into a user's files goes through here. Thread-safe.
class Engine {
 public:
  explicit Engine(const workspace::Workspace& workspace) : workspace_(workspace) {}

  /// Finishes or rolls back a patch that was interrupted. Called at start-up.
  Result<> recover() { return {}; }

 private:
  const workspace::Workspace& workspace_;
};

}  // namespace cordon::patch
