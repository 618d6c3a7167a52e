// Chooses the mounts that guard paths from one command.
//
// No folder above a guarded path is a mount, since a file cannot be renamed across one. A path that does not
// exist gets no guard, since mounting over it would need a placeholder in the user's workspace.

#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "sandbox/view.h"

namespace cordon::guards {

/// Each guard is a mount, and the time that they take grows faster than their number.
inline constexpr size_t max_guards = 2000;

/// The guards of one command, as few as will do. Paths are absolute.
class GuardPlan {
 public:
  using Kind = sandbox::Guard::Kind;

  explicit GuardPlan(std::string workspace) : workspace_(std::move(workspace)) {}

  /// Of two at one path, the one that forbids more stays.
  void add(sandbox::Guard guard);

  /// Gets below max_guards by guarding the most crowded folders whole, and names those. Fails where the
  /// guards are spread over too many folders for that.
  Result<std::vector<std::string>> thin_out();

  /// Adds, parents first, those that `guards` does not already make needless. The work folders in a client's
  /// read-only folder stay as they are.
  void append_to(std::vector<sandbox::Guard>& guards) const;

 private:
  std::string workspace_;
  std::map<std::string, sandbox::Guard, std::less<>> planned_;
};

}  // namespace cordon::guards
