#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "history/disk.h"
#include "history/draft.h"
#include "policy/judge.h"
#include "workspace/root/workspace.h"
#include "workspace/tree/path_classes.h"

namespace cordon::patch {

/// The real workspace, behind the rules for what a patch may touch. Every path of every patch and undo passes
/// through admit(). Nothing here follows a symlink, so the path that is judged is the file that is changed.
class GuardedTree : public history::Tree {
 public:
  /// Paths are relative to `base`, a folder of the workspace.
  GuardedTree(const workspace::Workspace& workspace, const tree::Classes& classes,
              policy::Permissions permissions, std::string base)
      : workspace_(workspace),
        classes_(classes),
        permissions_(std::move(permissions)),
        disk_(workspace.root().fd()),
        base_(std::move(base)) {}

  /// The permissions for want of which admit() or look() would refuse a path that a patch names.
  std::vector<policy::Need> lacks(std::string_view text) const;

  /// The path from the workspace. Refuses what no permission allows.
  Result<std::string> parse(std::string_view text) const;

  Result<std::string> admit(std::string_view text) const override;
  Result<history::Found> look(const std::string& path) const override;
  Result<std::vector<std::string>> list(const std::string& folder) const override {
    return disk_.list(folder);
  }

 private:
  bool lacks_protected_path(const std::string& path) const;
  std::unexpected<Error> refuse_symlink(const std::string& path) const;

  const workspace::Workspace& workspace_;
  const tree::Classes& classes_;
  policy::Permissions permissions_;
  history::Disk disk_;
  std::string base_;
};

}  // namespace cordon::patch
