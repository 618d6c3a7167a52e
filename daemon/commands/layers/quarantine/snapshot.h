// A snapshot holds the files that decide what git runs, for a part of Git's data. The one taken before a
// command starts is the baseline, with which later ones are compared.

#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "commands/layers/quarantine/items.h"
#include "workspace/tree/entry.h"

namespace cordon::quarantine {

/// The part of Git's data that one baseline covers. All paths are absolute and free of symlinks.
struct Scope {
  enum class Part {
    /// `repository`, with its submodules and worktrees. Other workspaces may share it.
    repository,
    /// Every other repository in the workspace, and the `.git` files there.
    nested,
  };

  Part part = Part::repository;
  std::string workspace;
  /// The common folder of the workspace's repository, or where a new one would be.
  std::string repository;
  /// What `~` stands for in a setting.
  std::string home;
};

struct Snapshot {
  Items items;
  /// The folders that were examined as Git's.
  std::set<std::string> git_folders;
  /// What could not be examined.
  std::vector<std::string> problems;
  /// The stamp of every path that was looked at. Nothing where stamps could miss a change.
  std::optional<std::map<std::string, tree::Stamp>> stamps;

  /// Whether a new one would surely be the same, given the same `.git` entries.
  bool is_current() const;
};

/// `entries` are those of PathClasses::git_entries. With a `baseline`, only the pointers and the
/// includes in that are followed, so a command cannot aim the quarantine at other files.
Snapshot take_snapshot(const Scope& scope, const std::vector<std::string>& entries, const Items* baseline);

}  // namespace cordon::quarantine
