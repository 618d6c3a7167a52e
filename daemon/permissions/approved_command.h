#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "policy/permission.h"

// A command before and after the Gate has let it through, and what it may then do.
namespace cordon::permissions {

/// What a client asks to run. A grant of scope `once` covers exactly one of these.
struct Command {
  /// A shell command line.
  std::string cmd;
  /// Relative to the workspace, with symlinks resolved.
  std::string workdir = ".";
  std::map<std::string, std::string> env;
  /// The `stdin` argument.
  std::string input;
  /// For a command of a delegated task: its checkout, from the workspace. The rest of the workspace is then
  /// read-only, and the command gets neither `apply_patch` nor `git_write`. Grants take no notice of it.
  std::string task_checkout;
  /// For the history, and of no concern to grants: who asks, and the line as they wrote it.
  std::string caller;
  std::string title;
  /// Cordon's own git is recorded by whatever it runs for.
  bool is_recorded = true;
};

/// A path outside the view that a `filesystem_escape` grant brings in.
struct GrantedPath {
  /// Absolute and free of symlinks, as the person saw it.
  std::string path;
  bool writable = false;
};

/// Everything that a command may do, from the mode and from grants.
struct Allowance {
  policy::Permissions permissions;
  /// With `network`: the host patterns that it is limited to. Nothing means every public host.
  std::optional<std::vector<std::string>> hosts;
  std::vector<GrantedPath> paths;
  /// The line has `git_write` only because it consists of git commands, and `cmd` is that line written anew.
  /// It must then get the system's git, a read-only global configuration, no editor or pager whatever its
  /// terminal, and none of the caller's environment.
  bool git_only = false;
};

/// A command that policy has let through. Only the Gate makes one, and the sandbox takes nothing else.
class ApprovedCommand {
 public:
  const Command& command() const { return command_; }
  const Allowance& allowance() const { return allowance_; }

 private:
  friend class Gate;
  ApprovedCommand(Command command, Allowance allowance)
      : command_(std::move(command)), allowance_(std::move(allowance)) {}

  Command command_;
  Allowance allowance_;
};

}  // namespace cordon::permissions
