// Chooses the mounts that guard paths from one command.
//
// Each folder above a guarded path is pinned: it becomes a mount point, so that a command cannot carry the
// guard away by renaming the folder. Where the guarded name is a symlink, the link is pinned and its target
// is guarded. A path that does not exist gets no guard, since mounting over it would need a placeholder in
// the user's workspace.

#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "sandbox/view.h"
#include "workspace/tree/rule.h"

namespace cordon::guards {

/// Each guard is a mount, and the time that they take grows faster than their number.
inline constexpr size_t max_guards = 2000;

/// The guards of one command, as few as will do. Paths are absolute.
class GuardPlan {
 public:
  using Kind = sandbox::Guard::Kind;

  /// Only what lies strictly inside one of `tops` is guarded. The first is the workspace.
  explicit GuardPlan(std::vector<std::string> tops) : tops_(std::move(tops)) {}

  /// Also pins the way to it, and the folders above. What does not exist gets no guard.
  void add(Kind kind, const tree::Destination& place);

  /// Gets below max_guards by guarding the most crowded folders whole, and names those. Fails where the
  /// guards are spread over too many folders for that.
  Result<std::vector<std::string>> thin_out();

  /// Adds, parents first, those that `guards` does not already make needless.
  void append_to(std::vector<sandbox::Guard>& guards) const;

 private:
  void add_with_parents(Kind kind, std::string_view path);

  std::vector<std::string> tops_;
  std::map<std::string, Kind, std::less<>> planned_;
};

}  // namespace cordon::guards
