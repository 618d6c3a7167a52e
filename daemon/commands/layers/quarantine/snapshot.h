#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/tree/stamp.h"

namespace cordon::quarantine {

/// Git runs and reads nothing whose name ends like this.
inline constexpr std::string_view set_aside_suffix = ".quarantined";

/// One file that decides what git runs. The numbers of both enums are stored.
struct Item {
  enum class Role : uint8_t {
    /// Git may run whatever it holds or leads to: a hook, or a symlink in place of one of Git's folders.
    program,
    config,
    /// A `.git` that is no folder.
    pointer,
    commondir,
    todo,
    strategy,
    /// Only one that could lead git out of the work tree.
    index,
    /// A folder of the user's own that cannot be searched for repositories.
    closed_folder,
    /// The options with which a stopped `git am` goes on.
    apply_options,
    /// The paths whose resolution rerere is waiting to record.
    conflict_list,
  };
  /// `other` includes a file that is too large, or cannot be read.
  enum class Kind : uint8_t { file, symlink, other };

  Role role = Role::program;
  Kind kind = Kind::file;
  mode_t mode = 0;
  /// It has a second hard link, through which it could be changed later.
  bool linked = false;
  /// A file's bytes, a symlink's target, or what tells an `other` from the next.
  std::string content;
  /// The real path that a pointer leads to, if any.
  std::string destination;

  bool operator==(const Item&) const = default;
};

/// By absolute path.
using Items = std::map<std::string, Item>;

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
};

struct Snapshot {
  Items items;
  /// The folders that were examined as Git's.
  std::set<std::string> git_folders;
  /// What could not be examined.
  std::vector<std::string> problems;
  /// Everything that the above rests on. Nothing where stamps could miss a change.
  std::optional<std::map<std::string, tree::Stamp>> stamps;

  /// Whether a new one would surely be the same, given the same `.git` entries.
  bool is_current() const;
};

/// `entries` are those of Survey::git_entries. With a `baseline`, only the pointers and the
/// includes in that are followed, so a command cannot aim the quarantine at other files.
Snapshot take_snapshot(const Scope& scope, const std::vector<std::string>& entries, const Items* baseline);

}  // namespace cordon::quarantine
