#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "workspace/root/workspace.h"

namespace cordon::claims {

/// A path as claims know it, so that a file is the same one in every checkout.
struct Place {
  /// The absolute path of the work tree, or outside a repository of the workspace.
  std::string checkout;
  /// Relative to that.
  std::string path;
};

/// The work trees of the repository that a workspace reaches into: its own, and those inside it.
class Checkouts {
 public:
  explicit Checkouts(const workspace::Workspace& workspace);

  /// `path` is resolved, and relative to the workspace.
  Place locate(std::string_view path) const;

 private:
  std::string workspace_;
  /// The workspace's own comes first.
  std::vector<std::string> tops_;
};

}  // namespace cordon::claims
