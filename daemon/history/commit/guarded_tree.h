// The workspace behind the rules for what may be changed. Every path of every patch and undo passes through
// admit(). Nothing here follows a symlink, so the path that is judged is the file that is changed.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "history/commit/disk.h"
#include "history/commit/plan.h"
#include "policy/judge.h"
#include "workspace/root/workspace.h"
#include "workspace/tree/path_classes.h"

namespace cordon::history {

class GuardedTree : public Tree {
 public:
  /// Paths are relative to `base`, a folder of the workspace.
  GuardedTree(const workspace::Workspace& workspace, tree::Classes classes, policy::Permissions permissions,
              std::string base)
      : workspace_(workspace),
        classes_(std::move(classes)),
        permissions_(std::move(permissions)),
        disk_(workspace.root().fd()),
        base_(std::move(base)) {}

  /// The missing permissions that would make admit() or look() refuse a path.
  std::vector<policy::Need> lacks(std::string_view text) const;

  /// The path from the workspace. Refuses what no permission allows.
  Result<std::string> parse(std::string_view text) const;

  Result<std::string> admit(std::string_view text) const override;
  Result<Found> look(const std::string& path) const override;
  Result<std::vector<std::string>> list(const std::string& folder) const override {
    return disk_.list(folder);
  }
  Error symlink_error(const std::string& path) const override;
  std::string nearest_advice(const std::string& path) const override;

 private:
  bool lacks_protected_path(const std::string& path) const;

  const workspace::Workspace& workspace_;
  tree::Classes classes_;
  policy::Permissions permissions_;
  Disk disk_;
  std::string base_;
};

}  // namespace cordon::history
