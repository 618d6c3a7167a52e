#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "permissions/appeals.h"
#include "policy/fields.h"
#include "policy/permission.h"

// A command before and after the Gate has let it through, and what it may then do.
namespace cordon::permissions {

/// A call of `git` in a command, which Cordon may run beside that command with `.git` writable.
struct GitCall {
  /// What follows "git".
  std::vector<std::string> arguments;
  /// Absolute, as commands see it.
  std::string folder;
  std::map<std::string, std::string> env;
  int umask = -1;
  /// The caller's stdin, stdout and stderr.
  std::array<int, 3> streams{-1, -1, -1};
  /// The call found a git on PATH before the system's.
  bool wants_other_git = false;
  /// Filled in by the Gate: the folder that has the configuration of the repository in which it works.
  std::string common_dir;
};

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
  /// Null unless the person can be asked while the command runs.
  std::shared_ptr<Appeals> appeals;
  /// Where set, this runs in place of `cmd`.
  std::optional<GitCall> git;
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
  /// A command has `git_write` among its permissions only if it may write `.git` by itself. Otherwise these
  /// say which of its calls of git are served.
  enum class Git { none, plain_calls, any_call };
  Git served_git = Git::none;
  std::vector<std::vector<policy::Field>> git_calls;
  /// It is git, with more rights than commands have. It must get a read-only global configuration, no editor
  /// or pager whatever its terminal, and nothing from a place that commands can write.
  bool git_only = false;
  /// With `git_only`: it keeps the PATH of commands even so, for the user's hooks.
  bool runs_hooks = false;
  /// It may check files out, so protected ones are watched and not mounted.
  bool checks_out = false;
  /// A grant of `git_write` was made for this very call.
  bool has_own_git_grant = false;
  /// It has a permission that not every command has.
  bool has_grant = false;
  /// See policy::Verdict::outputs.
  std::vector<std::string> outputs;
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
