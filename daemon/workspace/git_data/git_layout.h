#pragma once

#include <optional>
#include <string>

#include "base/error.h"

namespace cordon::git_data {

/// Where a repository keeps its data. All paths are absolute and free of symlinks.
struct GitLayout {
  /// The top of the work tree: the workspace, or a folder above it.
  std::string top;
  /// Holds HEAD and the index.
  std::string git_dir;
  /// Holds the objects, refs, config and info/exclude. Differs from `git_dir` in a linked worktree.
  std::string common_dir;
};

/// Finds the repository that holds `workspace`, looking no higher than just below `home` or "/".
///
/// Commands can write the workspace, so a `.git` file there is believed only when the folder that it names
/// points back at it, as a worktree's and a submodule's do. One that does not is an error.
Result<std::optional<GitLayout>> find_git_layout(const std::string& workspace, const std::string& home);

}  // namespace cordon::git_data
