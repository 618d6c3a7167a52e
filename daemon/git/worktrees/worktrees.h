// Makes and removes the linked worktrees of claims and delegated tasks.

#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/file_lock.h"
#include "base/state/database.h"
#include "git/program.h"
#include "history/history.h"
#include "workspace/root/workspace.h"

namespace cordon::worktrees {

struct Worktree {
  /// Absolute.
  std::string path;
  /// What it was made for, such as "claim".
  std::string purpose;
  std::string branch;
  /// The commit that it began at.
  std::string start;
  /// The branch was made for it, and goes with it.
  bool owns_branch = false;
  /// Its checkout was finished.
  bool is_ready = false;
};

struct WantedWorktree {
  /// Any text. The same name gives the same folder.
  std::string name;
  /// Empty for cordon/<folder>. One that exists is checked out as it is.
  std::string branch;
  /// Where a new branch starts. Empty for HEAD.
  std::string base;
  std::stop_token cancelled;
};

struct MadeWorktree {
  Worktree worktree;
  /// It had been kept from earlier, and is as it was left.
  bool resumed = false;
  std::vector<std::string> warnings;
};

/// What a removal does about work that is in no commit.
enum class Unsaved { keep, discard };

struct Removal {
  std::string path;
  /// Empty if it is gone. Otherwise a clause, such as "it has uncommitted changes".
  std::string kept_because;
  /// If it is gone but its branch has commits to be merged, that branch.
  std::string kept_branch;
  std::vector<std::string> warnings;
};

/// The linked worktrees that Cordon makes in the workspace's `.worktrees`. Git runs only in the sandbox.
/// Each is on record before git starts, so that the next take_turn() can clear up after a crash.
class Worktrees {
 public:
  /// While one lives, nobody else makes or removes a worktree of this repository through Cordon.
  class Turn {
    friend class Worktrees;
    explicit Turn(FileLock lock) : lock_(std::move(lock)) {}
    FileLock lock_;
  };

  /// Touches no file. It lists, resumes and removes only the worktrees that were made for the same `purpose`.
  Worktrees(const workspace::Workspace& workspace, std::string purpose, git::Run git);

  std::string path_for(std::string_view name) const;
  /// What has to be set up before a worktree can be made here. Empty if nothing.
  Result<std::string> find_obstacle() const;
  /// The finished ones that still exist, in every checkout of the repository. Creates nothing.
  Result<std::vector<Worktree>> list();
  /// The one on record at an absolute path, even if it is half made or half removed. Creates nothing.
  Result<std::optional<Worktree>> find(std::string_view path);

  /// Waits for others, and clears away what a crash left.
  Result<Turn> take_turn();
  /// A failure leaves nothing behind.
  Result<MadeWorktree> create(const Turn& turn, const WantedWorktree& wanted);
  /// Removes a worktree unless work would be lost. Ignored files, which go to the history, count as no work,
  /// and commits on a branch as saved. The branch made for it goes too, unless it has commits to be merged.
  Result<Removal> remove(const Turn& turn, const Worktree& worktree, Unsaved unsaved = Unsaved::keep);

 private:
  /// Of every purpose.
  Result<std::vector<Worktree>> load();
  Result<> store(const Worktree& worktree);
  /// Empty if `revision` names no commit.
  Result<std::string> find_commit(const std::string& revision) const;
  Result<Worktree> plan(const WantedWorktree& wanted) const;
  /// Cordon itself changes Git's data only where the operator would let a command do so.
  Result<> check_git_is_writable() const;
  /// Runs `work`, with what it changes as one entry of the history.
  template <class Work>
  auto recorded(std::string_view verb, const std::string& path, Work work) -> decltype(work());
  Result<MadeWorktree> add(MadeWorktree made, const WantedWorktree& wanted);
  Result<Removal> remove_if_saved(const Worktree& worktree, Unsaved unsaved);
  Result<> recover(Worktree worktree);
  Result<std::string> find_unsaved_work(const Worktree& worktree) const;
  /// Removes whatever exists of it, without looking for unsaved work. A branch with commits of its own stays.
  Result<Removal> discard(const Worktree& worktree);
  /// Gives whether the branch has commits to be merged. If not, one that was made for it is deleted.
  Result<bool> drop_branch(const Worktree& worktree) const;

  const workspace::Workspace& workspace_;
  std::string purpose_;
  git::Run git_;
  std::string state_folder_;
  state::Database database_;
  history::History history_;
};

}  // namespace cordon::worktrees
