// The changes to a worktree's files that Cordon makes itself, without git. Commands can write all of them, so
// no symlink is followed. `path` is the absolute path of a worktree in the workspace's `.worktrees`.

#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "workspace/root/workspace.h"

namespace cordon::worktrees {

inline constexpr const char* worktrees_folder = ".worktrees";

/// False only where it is surely not there.
bool is_present(const std::string& path);

/// Git's folder for the worktree. Empty if it has none.
Result<std::string> find_record(const git_data::GitLayout& git, std::string_view path);

/// Adds `.worktrees` to `info/exclude`, once.
Result<> exclude_worktrees(const git_data::GitLayout& git);

/// Renames the worktree to a hidden name, so that it vanishes in one step. erase_worktree() deletes it.
Result<> set_worktree_aside(const workspace::Workspace& workspace, std::string_view path);

/// Removes the folder and Git's record. Git cannot do that in the sandbox, where protected and secret files
/// are mounted over.
Result<> erase_worktree(const workspace::Workspace& workspace, const git_data::GitLayout& git,
                        std::string_view path);

/// Removes the lock that a killed git left on a branch.
void unlock_branch(const git_data::GitLayout& git, std::string_view branch);

}  // namespace cordon::worktrees
