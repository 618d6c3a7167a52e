#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/file_lock.h"
#include "delegate/store.h"
#include "git/worktrees/worktrees.h"
#include "history/history.h"

// Reading, cancelling and reverting tasks, from any process.
namespace cordon::delegate {

/// The right to change one task. It is a lock on a byte of a file, so the kernel ends it with its process,
/// and it tells a live task from an interrupted one without a clock or a process id.
class Lease {
 public:
  /// Nothing while another thread or process has it.
  static Result<std::optional<Lease>> try_take(const std::string& state_folder, std::string_view task_id);
  /// Takes and creates nothing.
  static Result<bool> is_taken(const std::string& state_folder, std::string_view task_id);

 private:
  explicit Lease(FileLock lock) : lock_(std::move(lock)) {}
  FileLock lock_;
};

/// A task, with the net effect of its patches.
struct TaskReport {
  Task task;
  std::vector<ChangedFile> files;
};

/// What to do with a task once it has stopped.
struct Cleanup {
  /// Takes back all that its patches and commands changed, or nothing, and then removes its worktree unless
  /// that holds other work.
  bool revert = false;
  /// Removes its worktree whatever that holds.
  bool remove_worktree = false;
};

/// The tasks of a workspace as any process may see and end them, whichever daemon runs them. Thread-safe.
class Registry {
 public:
  /// Touches no file.
  Registry(const workspace::Workspace& workspace, history::History& history, git::Run git);

  Store& store() { return store_; }
  worktrees::Worktrees& worktrees() { return worktrees_; }
  Result<std::optional<Lease>> try_lease(const std::string& id) const;

  /// A task that is stored as live, but whose lease no process holds, is given as interrupted.
  Result<Task> find(const std::string& id, const Store::Owner& owner);
  Result<std::vector<Task>> latest(const Store::Owner& owner, int64_t count);
  Result<TaskReport> report(Task task);
  struct Diff {
    std::string text;
    std::set<std::string> paths;
    /// Those in which something else changed the same lines meanwhile.
    std::set<std::string> mixed;
  };
  /// Of its patches and commands, with paths from its checkout.
  Result<Diff> diff(const Task& task);

  struct Cancelled {
    TaskReport report;
    std::vector<std::string> warnings;
  };
  /// Returns once the task's commands have gone.
  Result<Cancelled> cancel(const std::string& id, const Store::Owner& owner, Cleanup cleanup);

  /// A patch is noted before it is applied, so after a crash a note may stand for a patch that never was.
  /// This asks the history about each such note, and gives the patches that were applied.
  Result<std::vector<PatchNote>> settle_patches(const Lease& lease, const Task& task);
  /// Gives a sentence on why the worktree or its branch stays, or "" if both are gone.
  Result<std::string> remove_worktree(const Lease& lease, Task& task, worktrees::Unsaved unsaved);

 private:
  Result<Task> with_true_status(Task task);
  Result<std::vector<PatchNote>> applied_patches(const Task& task);
  /// The history's entries for its patches and its commands.
  Result<std::vector<int64_t>> entries_of(const Task& task, const std::vector<PatchNote>& notes,
                                          bool only_standing);
  Result<Lease> wait_for_lease(const std::string& id);
  Result<> revert_patches(const Lease& lease, Task& task, Cancelled& result);

  const workspace::Workspace& workspace_;
  history::History& history_;
  Store store_;
  worktrees::Worktrees worktrees_;
};

}  // namespace cordon::delegate
