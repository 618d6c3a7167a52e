// Arranging the daemon's delegated cgroup so that each command can have one of its own.

#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "commands/layers/limits/budget.h"
#include "commands/layers/limits/cgroup.h"

namespace cordon::limits {

struct Controllers {
  bool memory = false;
  bool pids = false;
  bool cpu = false;
};

Result<Cgroup> find_own_cgroup();

/// Whether Subtree::claim() has a cgroup to take.
bool has_delegated_cgroup();

/// `machine`, cut down to the limits on the daemon's cgroup and on those above it.
Machine own_share_of(Machine machine);

/// The cgroup v2 subtree that was delegated to the daemon. A cgroup that shares out memory may hold no
/// process itself, so it is arranged as:
///
///   cordon-daemon/          daemons, their helpers and each command's init
///   cordon-commands-ID/N/   one daemon's Nth command
///
/// Destroying it removes the daemon's cgroups, and the last daemon undoes the arrangement that it made.
/// Thread-safe.
class Subtree {
 public:
  /// Takes the daemon's own cgroup, or the parent where that is a `cordon-daemon`, and clears what dead
  /// daemons left. Moves no process but the daemon and its descendants. The error says why there is no
  /// subtree to take.
  static Result<std::shared_ptr<Subtree>> claim();

  explicit Subtree(Cgroup top);
  Subtree(const Subtree&) = delete;
  Subtree& operator=(const Subtree&) = delete;
  ~Subtree();

  const Cgroup& top() const { return top_; }
  const Controllers& controllers() const { return controllers_; }
  /// False where the kernel was started without swap accounting.
  bool limits_swap() const;

  /// Applies the budget's totals.
  Result<> limit_all_commands(const Budget& budget) const;
  /// How often the commands together have reached those.
  uint64_t times_at_total() const { return commands_.count("memory.events.local", "oom"); }

  /// A new cgroup with as much of `budget` as the controllers can enforce.
  Result<Cgroup> add_command(const Budget& budget);
  /// Removes it now, or with a later one if a process is still on its way out.
  void remove_command(Cgroup command);

 private:
  Result<> leave_top();
  Result<> create_commands();
  void clear_stale() const;
  void restore_top() const;
  Result<> apply(const Cgroup& command, const Budget& budget) const;

  const Cgroup top_;
  const Cgroup commands_;
  /// On `commands_`. It tells other daemons that this one is alive.
  FileLock lock_;
  Controllers controllers_;
  bool left_top_ = false;

  std::mutex mutex_;
  uint64_t commands_added_ = 0;
  std::vector<Cgroup> lingering_;
};

}  // namespace cordon::limits
