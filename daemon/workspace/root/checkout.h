// Which checkout a path or an argument names. A checkout is one work tree of the workspace's repository: the
// main one or a linked worktree. Outside a repository, the workspace is the only checkout.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "workspace/root/workspace.h"

namespace cordon::workspace {

/// The absolute path of the checkout that a client's text names, in any spelling. The workspace counts even
/// if it is only a subfolder of one. Anything else is `path_outside_workspace`.
Result<std::string> find_checkout(const Workspace& workspace, const std::string& given);

/// The result of find_checkout() relative to the workspace, for reading its files. It refuses a checkout
/// that lies outside.
Result<Path> checkout_folder(const Workspace& workspace, const std::string& checkout);

/// A file by its place in a checkout, so that it has the same `path` in all of them.
struct CheckoutPath {
  /// Absolute.
  std::string checkout;
  /// Relative to that.
  std::string path;
};

/// The checkouts that have files in the workspace, as they were when it was made: the workspace's own, and
/// the linked worktrees inside it.
class Checkouts {
 public:
  explicit Checkouts(const Workspace& workspace);

  /// `path` is relative to the workspace, and has no symlink in it.
  CheckoutPath locate(std::string_view path) const;

 private:
  std::string workspace_;
  /// The workspace's own comes first.
  std::vector<std::string> tops_;
};

}  // namespace cordon::workspace
