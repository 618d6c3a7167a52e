#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "commands/cell/companion.h"
#include "commands/layers/quarantine/ledger.h"
#include "commands/layers/quarantine/snapshot.h"

namespace cordon::quarantine {

using Diagnostics = std::vector<cell::Diagnostic>;

/// Keeps one scope as it was while commands that can write it come and go. What a call undoes, or fails to,
/// it adds to `diagnostics`. Not thread-safe.
class Watch {
 public:
  using ListEntries = std::function<Result<std::vector<std::string>>()>;

  Watch(Scope scope, std::string ledger_folder, std::string keep_folder, ListEntries list_entries);

  /// Finishes the check that a dead daemon left undone.
  void recover(Diagnostics& diagnostics);
  /// Before a command starts. If this fails it must not.
  Result<> enter(Diagnostics& diagnostics);
  /// For a command that has entered.
  void check(Diagnostics& diagnostics);
  /// The last check for a command, when all its processes have gone.
  void leave(Diagnostics& diagnostics);

 private:
  Result<> finish_abandoned(Diagnostics& diagnostics);
  Result<> take_baseline();
  bool is_surely_unchanged();
  /// Whether all is as it should be now. Needs the lock.
  bool correct(Diagnostics& diagnostics);

  Scope scope_;
  Ledger ledger_;
  std::string keep_folder_;
  ListEntries list_entries_;
  /// This daemon's commands that have entered and not left.
  size_t commands_ = 0;
  std::shared_ptr<const Items> baseline_;

  /// The last snapshot that was taken with no command alive, with its items apart.
  Snapshot quiet_;
  std::shared_ptr<const Items> quiet_items_;
  std::vector<std::string> quiet_entries_;
};

}  // namespace cordon::quarantine
