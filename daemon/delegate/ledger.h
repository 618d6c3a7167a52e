#pragma once

#include <set>
#include <string>
#include <vector>

#include "delegate/lease.h"
#include "delegate/store.h"
#include "git/worktrees/worktrees.h"
#include "history/history.h"

namespace cordon::delegate {

/// A task as it stands, with the net effect of its patches.
struct Standing {
  Task task;
  std::vector<ChangedFile> files;
  /// The files that something else changed between two of its patches.
  std::set<std::string> edited_between;
};

/// What to do with a task once it has stopped.
struct Cleanup {
  /// Takes back all its patches or none, and then removes its worktree unless that holds other work.
  bool revert = false;
  /// Removes its worktree whatever that holds.
  bool remove_worktree = false;
};

/// The tasks of a workspace as any process may see and end them, whichever daemon runs them. Thread-safe.
class Ledger {
 public:
  /// Touches no file.
  Ledger(const workspace::Workspace& workspace, history::History& history, worktrees::RunGit git);

  Store& store() { return store_; }
  worktrees::Worktrees& worktrees() { return worktrees_; }
  Result<std::optional<Lease>> try_lease(const std::string& id) const;

  /// One that is on record as live, but that no process holds, is interrupted.
  Result<Task> find(const std::string& id, const Store::Owner& owner);
  Result<std::vector<Task>> latest(const Store::Owner& owner, int64_t count);
  Result<Standing> standing(Task task);
  /// With paths from the task's checkout.
  Result<std::string> diff(const Task& task);

  struct Cancelled {
    Standing standing;
    std::vector<std::string> warnings;
  };
  /// Returns once the task's commands have gone.
  Result<Cancelled> cancel(const std::string& id, const Store::Owner& owner, Cleanup cleanup);

  /// A patch is noted before it is applied, so a crash can leave a note that is in doubt. This settles those
  /// by the patch history, and gives the patches that were applied.
  Result<std::vector<PatchNote>> settle_patches(const Lease& lease, const Task& task);
  /// Gives why it stays, or nothing.
  Result<std::string> remove_worktree(const Lease& lease, Task& task, worktrees::Unsaved unsaved);

 private:
  Result<Task> with_true_status(Task task);
  Result<std::vector<PatchNote>> applied_patches(const Task& task);
  Result<Lease> wait_for_lease(const std::string& id);
  Result<> revert_patches(const Lease& lease, Task& task, Cancelled& result);

  const workspace::Workspace& workspace_;
  history::History& history_;
  Store store_;
  worktrees::Worktrees worktrees_;
};

}  // namespace cordon::delegate
