// A snapshot holds the files that decide what programs run, for a part of the workspace. The one taken before
// a command starts is the baseline, with which later ones are compared.

#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "commands/layers/quarantine/folder_watch.h"
#include "commands/layers/quarantine/items.h"
#include "workspace/tree/entry.h"

namespace cordon::quarantine {

/// The part of Git's data that one baseline covers. All paths are absolute and free of symlinks.
struct Scope {
  enum class Part {
    /// `repository`, with its submodules and worktrees. Other workspaces may share it.
    repository,
    /// The subjects of an Assignment, and what they lead to in the workspace.
    guarded,
    /// The same, without what lies in one of its guarded repositories.
    unguarded,
  };

  Part part = Part::repository;
  std::string workspace;
  /// The common folder of the workspace's repository, or where a new one would be.
  std::string repository;
  /// What `~` stands for in a setting.
  std::string home;
};

/// Something in the work tree that is watched.
struct Subject {
  enum class Kind : uint8_t {
    dot_git,
    /// A file named HEAD, which may make its folder a bare repository.
    head,
    closed_folder,
    /// A hook, a folder of them, or an included configuration. It need not exist.
    git_program,
    protected_file,
  };

  Kind kind = Kind::dot_git;
  std::string path;
  uint64_t inode = 0;
  /// Where a guard for it would be.
  std::string place;

  bool operator==(const Subject&) const = default;
};

/// Absolute paths. The pointer stays the same for as long as they do.
using Guarded = std::shared_ptr<const std::set<std::string>>;

struct Assignment {
  std::vector<Subject> subjects;
  Guarded guarded;

  bool operator==(const Assignment&) const = default;
};

struct Snapshot {
  Items items;
  /// The folders that were examined as Git's.
  std::set<std::string> git_folders;
  /// What could not be examined.
  std::vector<std::string> problems;
  /// The stamp of every path that was looked at. Nothing where stamps could miss a change.
  std::optional<std::map<std::string, tree::Stamp>> stamps;
  /// The folders that FolderWatch searched, with the symlinks below each.
  std::map<std::string, std::set<std::string>> symlinks;
  /// The places whose Git folders were left out.
  Guarded skipped;

  /// Whether a new one would surely be the same, given the same assignment.
  bool is_current(FolderWatch& folders) const;
};

/// With a `baseline`, only the pointers and the includes in that are followed, so a command cannot aim the
/// quarantine at other files. Without `folders` it searches for no symlinks and reads no index.
Snapshot take_snapshot(const Scope& scope, const Assignment& assignment, const Items* baseline,
                       FolderWatch* folders);

/// The Git folder among `guarded` that holds `path`. Empty if there is none.
std::string_view guarded_repository_of(std::string_view path, const Guarded& guarded);

}  // namespace cordon::quarantine
