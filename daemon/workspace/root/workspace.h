// The workspace: its folder, its repository, where Cordon keeps its state, and the rules for opening a path
// in it.

#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/fd.h"
#include "sandbox/root.h"
#include "workspace/git_data/config.h"
#include "workspace/git_data/layout.h"

namespace cordon::workspace {

/// The user's own folders, from HOME and the XDG variables. All are absolute.
struct UserFolders {
  std::string home;
  std::string config;
  std::string state;
  std::string cache;
};

/// A relative path with no "..", no "." and no repeated slash, or "." for the workspace itself.
/// Only Workspace::parse_path makes one.
class Path {
 public:
  const std::string& str() const { return text_; }
  auto operator<=>(const Path&) const = default;

 private:
  friend class Workspace;
  explicit Path(std::string text) : text_(std::move(text)) {}
  std::string text_;
};

/// A file or folder that passed the path rules, open for reading.
struct Opened {
  Fd fd;
  /// Where it really is, relative to the workspace, after symlinks.
  std::string resolved;
  struct stat status{};
};

/// The one folder that an agent works in, and the rules for reaching into it. Safe to share between threads.
class Workspace {
 public:
  /// Refuses "/", the home folder and its parents, and a folder that overlaps Cordon's own.
  static Result<Workspace> open(const std::string& path, UserFolders user);

  /// One of its own worktrees, for reading. It keeps the user's Git configuration, which a confined daemon
  /// could not read again.
  Result<Workspace> open_worktree(const Path& folder) const;

  /// Absolute and free of symlinks.
  const std::string& path() const { return root_.path(); }
  const sandbox::Root& root() const { return root_; }
  const UserFolders& user() const { return user_; }

  /// This workspace's grants and patch history. No command can reach it. Whoever writes there creates it,
  /// with make_private_folders().
  const std::string& state_folder() const { return state_folder_; }
  /// The sandbox's home and copy-on-write caches, and spooled output. Created the same way.
  const std::string& cache_folder() const { return cache_folder_; }

  /// The state that all worktrees and subfolders of the repository share, such as claims. A plain folder gets
  /// the one that it will have after `git init`. Created the same way.
  std::string repository_state_folder() const;

  /// The repository. One that existed at start-up is resolved once; one made later counts only as a plain
  /// `.git` folder at the top of the workspace.
  std::optional<git_data::GitLayout> git() const;
  /// The same, or where there is none, the layout that `git init` in the workspace would make.
  git_data::GitLayout git_or_default() const;
  /// Why a `.git` that exists was not followed. Empty otherwise.
  const std::string& git_problem() const { return git_problem_; }
  /// As it was at start-up.
  const git_data::GlobalConfig& global_git_config() const { return global_git_config_; }

  /// What follows the workspace's own path in a normalized, absolute one. Nothing where that lies elsewhere.
  std::optional<std::string_view> strip_own_path(std::string_view absolute) const;

  /// Checks the spelling of a path from a client: `absolute_path_denied`, `path_outside_workspace` or
  /// `invalid_argument`. An absolute path inside the workspace is accepted.
  Result<Path> parse_path(std::string_view text) const;

  /// Whether a resolved, relative path is Git's own data, which file tools never touch.
  bool is_git_data(std::string_view resolved) const;

  /// These follow symlinks that stay inside, judge the resolved path, and never block on a FIFO or a device.
  Result<Opened> open_file_or_folder(const Path& path) const;
  Result<Opened> open_file(const Path& path) const;
  Result<Opened> open_folder(const Path& path) const;

 private:
  Workspace(sandbox::Root root, UserFolders user);

  bool climbs_only_real_folders(std::string_view absolute) const;

  sandbox::Root root_;
  /// The real path, and any other by which the workspace was named.
  std::vector<std::string> spellings_;
  UserFolders user_;
  std::string state_folder_;
  std::string cache_folder_;
  std::optional<git_data::GitLayout> git_;
  std::string git_problem_;
  git_data::GlobalConfig global_git_config_;
};

/// The workspace is whatever folder is at its path, since that is what commands get. Where it has been
/// replaced, as by a fresh clone, this points the root's descriptor at the new one. `not_found` while there
/// is none. Usually two stats. The caller must not hold the patch lock.
Result<> follow_replacement(const Workspace& workspace);

/// The absolute path that a `core.excludesFile` names in the checkout at `top`. Empty if it names none.
std::string resolve_ignore_file(const Workspace& workspace, std::string_view top, std::string_view setting);
/// The same for the user's own ignore file, which need not exist.
std::string global_ignore_file(const Workspace& workspace, std::string_view top);
/// The same in the workspace's own checkout.
std::string global_ignore_file(const Workspace& workspace);

/// Refuses a folder that commands may write if it overlaps Cordon's state, cache or configuration.
Result<> check_clear_of_own_folders(const std::string& writable, const UserFolders& user);

}  // namespace cordon::workspace
