// One scope of Git's data under watch: a baseline before the first command, and a check after each.

#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "commands/diagnostic.h"
#include "commands/layers/quarantine/baseline_store.h"
#include "commands/layers/quarantine/snapshot.h"

namespace cordon::quarantine {

using commands::Diagnostics;

/// Keeps one scope as it was while commands that can write it come and go. Checks take turns, but a command
/// can enter while another's check runs. Thread-safe.
class Watch {
 public:
  using ListEntries = std::function<Result<std::vector<std::string>>()>;
  /// Takes what a check undid or failed to undo. It is called before the next check can begin.
  using Report = std::function<void(const Diagnostics&)>;

  Watch(Scope scope, std::string store_folder, std::string keep_folder, ListEntries list_entries);

  /// Finishes the check that a dead daemon left undone.
  void recover(Diagnostics& diagnostics);
  /// Before a command starts. If this fails it must not.
  Result<> enter(Diagnostics& diagnostics);
  /// For a command that has entered.
  void check(const Report& report);
  /// The last check for a command, when all its processes have gone.
  void leave(const Report& report);

 private:
  /// Counts one more command, provided that some are counted already.
  bool join_others();
  Result<> finish_abandoned(Diagnostics& diagnostics);
  Result<> take_baseline();
  bool is_surely_unchanged();
  /// Whether all is as it should be now. Needs the lock.
  bool correct(Diagnostics& diagnostics);

  /// Held for the whole of a check, and while a baseline is taken.
  std::mutex mutex_;
  Scope scope_;
  BaselineStore store_;
  std::string keep_folder_;
  ListEntries list_entries_;
  /// This daemon's commands that have entered and not left. It leaves and reaches zero only under `mutex_`.
  std::atomic<size_t> commands_ = 0;
  std::shared_ptr<const Items> baseline_;

  /// The last snapshot that was taken with no command alive, with its items apart.
  Snapshot quiet_;
  std::shared_ptr<const Items> quiet_items_;
  std::vector<std::string> quiet_entries_;
};

}  // namespace cordon::quarantine
