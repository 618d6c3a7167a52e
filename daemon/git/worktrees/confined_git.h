#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/error.h"

namespace cordon::cell {
class Launcher;
}
namespace cordon::permissions {
class Gate;
}

namespace cordon::worktrees {

struct GitCall {
  std::vector<std::string> arguments;
  /// Whether it gets `git_write`.
  bool writes = false;
  std::stop_token cancelled;
};

struct GitAnswer {
  bool succeeded = false;
  /// Its stdout, without white space at either end.
  std::string output;
  /// Why it did not succeed, in git's words. Safe for a terminal.
  std::string complaint;
  /// What the sandbox's guards and the quarantine reported.
  std::vector<std::string> warnings;
};

/// Fails only where git could not be started.
using RunGit = std::function<Result<GitAnswer>(const GitCall&)>;

/// Runs the system's git in the workspace as a command's would run, under the path classes and the
/// quarantine, but with no hook and no configuration from the sandbox's home.
RunGit confined_git(permissions::Gate& gate, cell::Launcher& launcher);

}  // namespace cordon::worktrees
