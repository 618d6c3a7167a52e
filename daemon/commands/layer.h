// The interface of a layer: a part of the confinement with a state of its own, such as the proxy or the
// guards. A layer adjusts each command before it starts, and may attach something that sees it end.

#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "commands/diagnostic.h"
#include "commands/private_folder.h"
#include "history/store/entry.h"
#include "permissions/approved_command.h"
#include "sandbox/cell.h"
#include "sandbox/launch.h"
#include "sandbox/self.h"

namespace cordon::commands {

/// An environment, by name.
using Variables = std::map<std::string, std::string>;

/// What is left of a command whose shell has ended.
enum class Remaining { background_processes, nothing };

/// What a layer keeps for one command, from before its launch until its last process has gone.
///
/// The calls come one at a time, though not all on one thread. If the launch fails there are none, and only
/// the destructor runs.
class Attachment {
 public:
  virtual ~Attachment() = default;

  /// Called once, right after the launch and before any other call.
  virtual void started(sandbox::Process& /*process*/) {}

  /// Examines what the command did. It may be slow: only this command's result waits for it. It is called
  /// exactly once with `nothing`, and once before that if the shell left processes running.
  virtual void check(Remaining /*remaining*/) {}

  /// Gives back what the command held, after the last check. It may be slow, and the result may have gone out
  /// already, so it must change nothing in the workspace.
  virtual void release() {}

  /// What is new since the last call. It is also called for each result of a running command, on the thread
  /// that serves every terminal, so it must never wait for another command's check.
  virtual Diagnostics take_diagnostics() { return {}; }

  /// What the user must do to reach a port on which the command listens. Empty if this layer is not in the
  /// way.
  virtual std::string how_to_reach(uint16_t /*port*/) const { return ""; }
};

/// What a command has changed in the workspace, and the entries of the history that hold it.
struct Changes {
  history::Outline outline;
  std::vector<int64_t> entries;
};

/// It outlives the command's attachments. Thread-safe.
class ChangeFeed {
 public:
  virtual ~ChangeFeed() = default;
  /// What has been recorded since the last call. It never waits.
  virtual Changes take() = 0;
};

/// A command on its way to the sandbox.
struct Preparation {
  const permissions::Command& command;
  const permissions::Allowance& allowance;
  /// The cell that it will run in. Later commands may get another.
  std::shared_ptr<const sandbox::Cell> cell;
  /// Its `environment` is not filled in yet. Only the full tier applies its `guards`.
  sandbox::Launch& launch;
  /// The command's own `env` is added after these.
  Variables& variables;
  sandbox::LaunchDescriptors& descriptors;
  /// The host folder through which the shell's `apply_patch` reaches the daemon ($CORDON_PATCH_MAIL).
  std::string patch_folder;
  /// False for a task's commands: a task's patches must pass the task's own checks.
  bool may_patch = true;
  /// For a command that has a grant or `git_write`. Null for others.
  std::shared_ptr<PrivateFolder> private_folder;
  /// Both are set by the layer that records what the command changes. The second is called before git runs
  /// for it.
  std::shared_ptr<ChangeFeed> changes;
  std::shared_ptr<std::function<void()>> before_git_write = std::make_shared<std::function<void()>>();
  /// Set once the command has called a git that makes a repository.
  std::shared_ptr<std::atomic<bool>> makes_repositories = std::make_shared<std::atomic<bool>>();
};

/// What running a real command showed about the sandbox, for `doctor` and `check_exec_environment`.
struct Assessment {
  /// Nothing where commands are refused.
  std::optional<sandbox::Tier> tier;
  std::vector<std::string> layers;
  std::vector<std::string> not_enforced;
  /// Each names its remedy where there is one.
  std::vector<std::string> problems;
};

/// Thread-safe.
class Layer {
 public:
  virtual ~Layer() = default;

  /// Finishes what a dead daemon left undone. It is called once, when all layers are there.
  virtual void recover() {}

  /// Starts in the background what the first command would otherwise wait for.
  virtual void warm_up() {}

  /// Called with each new cell, before any command runs in it.
  virtual Result<> on_new_cell(const std::shared_ptr<const sandbox::Cell>& /*cell*/) { return {}; }

  /// Adjusts one command, and gives what must stay with it, or null. An error stops the command.
  virtual Result<std::unique_ptr<Attachment>> prepare(Preparation& command) = 0;

  /// Adjusts the launch of the read-only git that the git tools run.
  virtual Result<> prepare_git_job(sandbox::Launch& /*launch*/) { return {}; }

  /// Adds the files that the layer goes on using once the daemon has confined itself.
  virtual void add_path_rules(std::vector<sandbox::PathRule>& /*path_rules*/) const {}

  /// Adds what the layer enforces in `assessment.tier`, and what it does not.
  virtual void assess(Assessment& assessment) = 0;
};

}  // namespace cordon::commands
