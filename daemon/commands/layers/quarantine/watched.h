#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "commands/layers/quarantine/snapshot.h"

// The places in a Git folder that decide what git runs or writes.
namespace cordon::quarantine {

enum class Folder { git, programs, modules, module, worktrees, rebase, apply, sequencer, records };

struct WatchedFile {
  Folder in;
  std::string_view name;
  Item::Role role;
};

inline constexpr auto watched_files = std::to_array<WatchedFile>({
    {Folder::git, "config", Item::Role::config},
    {Folder::git, "config.worktree", Item::Role::config},
    {Folder::git, "commondir", Item::Role::commondir},
    {Folder::git, "MERGE_RR", Item::Role::conflict_list},
    {Folder::apply, "apply-opt", Item::Role::apply_options},
    {Folder::rebase, "git-rebase-todo", Item::Role::todo},
    {Folder::rebase, "strategy", Item::Role::strategy},
    {Folder::sequencer, "opts", Item::Role::config},
});

/// Those of a Git folder. `remotes` and `branches` are the old way to give a remote its URL.
inline constexpr auto watched_folders = std::to_array<std::pair<std::string_view, Folder>>({
    {"hooks", Folder::programs},
    {"remotes", Folder::programs},
    {"branches", Folder::programs},
    {"modules", Folder::modules},
    {"worktrees", Folder::worktrees},
    {"rebase-merge", Folder::rebase},
    {"rebase-apply", Folder::apply},
    {"sequencer", Folder::sequencer},
});

/// Git writes in place to files in these, as in the Git folder itself, and follows a symlink when it does.
inline constexpr auto record_folders =
    std::to_array<std::string_view>({"logs", "refs", "reftable", "info", "rr-cache", "rebase-apply",
                                     "rebase-merge", "sequencer", "lost-found", "NOTES_MERGE_WORKTREE"});

}  // namespace cordon::quarantine
