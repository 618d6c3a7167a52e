#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "patch/disk.h"
#include "patch/draft.h"
#include "workspace/workspace.h"

namespace cordon::patch {

/// The real workspace, behind the rules for what a patch may touch. Every path of every patch and undo passes
/// through admit(). Nothing here follows a symlink, so the path that is judged is the file that is changed.
class GuardedTree : public Tree {
 public:
  /// Paths are relative to `base`, a folder of the workspace.
  GuardedTree(const workspace::Workspace& workspace, std::string base)
      : workspace_(workspace), disk_(workspace.root().fd()), base_(std::move(base)) {}

  Result<std::string> admit(std::string_view text) const override;
  Result<Found> look(const std::string& path) const override;
  Result<std::vector<std::string>> list(const std::string& folder) const override {
    return disk_.list(folder);
  }

 private:
  std::unexpected<Error> refuse_symlink(const std::string& path) const;

  const workspace::Workspace& workspace_;
  Disk disk_;
  std::string base_;
};

}  // namespace cordon::patch
