// Where a repository keeps its data, and which linked worktrees it has.

#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "workspace/git_data/files.h"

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
Lookup<GitLayout> find_git_layout(const std::string& workspace, const std::string& home);

/// The repository whose `.git` is in `top`, a folder that commands can write. Its pointers need not point
/// back, but they are followed by their text alone, through no symlink, and only into one of the `allowed`
/// folders. One that leads elsewhere is an error.
Lookup<GitLayout> find_nested_layout(const std::string& top, std::span<const std::string> allowed);

/// Git's record of a linked worktree. The worktree itself may be gone.
struct WorktreeRecord {
  /// `<common_dir>/worktrees/<name>`.
  std::string git_dir;
  /// The work tree and its `.git` file, absolute and normalized. Empty where git has not written them yet.
  std::string top;
  std::string dot_git;
  /// They are empty because the record could not be read.
  bool is_unreadable = false;
};

/// The records of all linked worktrees, whoever made them, in no particular order.
Result<std::vector<WorktreeRecord>> list_worktrees(const GitLayout& git);

}  // namespace cordon::git_data
