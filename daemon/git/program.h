// The one way in which Cordon runs git for itself: in the sandbox, with every setting overridden that would
// start another program or change the form of the output.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/io.h"

namespace cordon::cell {
class Launcher;
}
namespace cordon::permissions {
class Gate;
}
namespace cordon::workspace {
class Workspace;
}

namespace cordon::git {

/// The most that is read from one run of git.
inline constexpr size_t max_git_output = 64 * mib;

enum class Rights {
  /// It can write nothing and has no network. It must end within a minute.
  read_only,
  /// Those of a command in the current mode, under the guards and the quarantine.
  command,
  /// The same, with `git_write`.
  git_write,
};

struct Call {
  std::vector<std::string> arguments;
  Rights rights = Rights::command;
  std::stop_token cancelled;
  /// NAME=VALUE.
  std::vector<std::string> environment;
  /// KEY=VALUE, which wins over the repository's configuration. Only the key may hold a "=".
  std::vector<std::string> settings;
  size_t max_output = max_git_output;
};

struct Answer {
  /// Nothing where git was killed.
  std::optional<int> status;
  std::string output;
  /// Git had more to say than `max_output`.
  bool cut = false;
  /// It was cancelled, or took too long.
  bool timed_out = false;
  /// Why it did not succeed, in git's words. Safe for a terminal.
  std::string complaint;
  /// What the guards and the quarantine reported.
  std::vector<std::string> warnings;

  bool succeeded() const { return status == 0 && !cut; }
};

/// Fails only where git could not be started.
using Run = std::function<Result<Answer>(const Call&)>;

/// The arguments must outlive the result.
Run confined(const permissions::Gate& gate, cell::Launcher& launcher);

/// For a git that writes. Git 2.54 cannot turn off an event's hooks, so this turns off each by its name.
/// `workspace` must outlive the result.
Run without_configured_hooks(const workspace::Workspace& workspace, Run git);

}  // namespace cordon::git
