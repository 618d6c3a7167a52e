// Notes which files a task's commands change, on which it depends whether a verification still holds. Unlike
// the history it is always on, and it sees writes that make no event.

#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "delegate/store.h"
#include "workspace/root/workspace.h"
#include "workspace/tree/state.h"

namespace cordon::delegate {

/// Fills a task's `other_changes`: the files that change, other than by its patches, while it has a command.
class ChangeWatch {
 public:
  ChangeWatch(const workspace::Workspace& checkout, Store& store, Task& task,
              std::function<bool()> has_commands, std::stop_token stop);

  /// Before a command starts. It is on record from then on, so that a crash cannot hide what that changed.
  Result<> begin();
  /// Notes and gives what has changed since the last look. The watch ends if no command is left.
  std::vector<std::string> look();
  /// After a patch: accepts the files as they are now, without noting any change.
  void pass_over();

 private:
  /// What Git does not ignore in the checkout. It is first read for the first command.
  tree::TreeState tree_;
  Store& store_;
  Task& task_;
  std::function<bool()> has_commands_;
  std::stop_token stop_;
  /// The moment up to which changes are accounted for. Nothing while there is no command.
  std::optional<tree::Mark> seen_;
};

}  // namespace cordon::delegate
