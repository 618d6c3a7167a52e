#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "delegate/store.h"
#include "workspace/root/workspace.h"
#include "workspace/tree/stamp.h"

namespace cordon::delegate {

/// Fills a task's `other_changes`: the files that change, other than by its patches, while it has a command.
class ChangeWatch {
 public:
  using Stamps = std::map<std::string, tree::Stamp>;

  ChangeWatch(const workspace::Workspace& checkout, Store& store, Task& task,
              std::function<bool()> has_commands, std::stop_token stop);

  /// Before a command starts. It is on record from then on, so that a crash cannot hide what that changed.
  Result<> begin();
  /// Notes and gives what has changed since the last look. The watch ends if no command is left.
  std::vector<std::string> look();
  /// Takes the files as they are now, after a patch.
  void pass_over();

 private:
  const workspace::Workspace& checkout_;
  Store& store_;
  Task& task_;
  std::function<bool()> has_commands_;
  std::stop_token stop_;
  /// Nothing while there is no command.
  std::optional<Stamps> seen_;
};

}  // namespace cordon::delegate
