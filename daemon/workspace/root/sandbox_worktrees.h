// Linked worktrees in folders that only the sandbox has, such as its /tmp.
//
// The user's git would take the record of one for a worktree that has gone missing, and keep its branch from
// being checked out. Git passes over a record whose `gitdir` file cannot be read. So that file moves to a
// folder which only commands have at that path, and a symlink takes its place.

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "workspace/root/workspace.h"

namespace cordon::workspace {

inline constexpr std::string_view sandbox_worktrees_path = "/.cordon/worktrees";

/// The host folder that commands see there.
std::string sandbox_worktrees_folder(const Workspace& workspace);

Result<> move_record_into_sandbox(const Workspace& workspace, const git_data::WorktreeRecord& record);

/// The user's `git gc` would prune such a record, unless it is locked. A command's `git worktree remove`
/// needs it unlocked. A lock that anybody else has set is left alone.
void lock_sandbox_worktrees(const Workspace& workspace, bool is_locked);

/// Removes a record that was moved, with what it left in that folder.
Result<> remove_sandbox_worktree(const Workspace& workspace, const git_data::WorktreeRecord& record);

/// The one that holds `folder`, an absolute path as commands see it.
std::optional<git_data::GitLayout> find_sandbox_worktree(const Workspace& workspace, std::string_view folder);

}  // namespace cordon::workspace
