#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "commands/cell/companion.h"
#include "commands/cell/variables.h"
#include "permissions/approved_command.h"
#include "sandbox/cell.h"
#include "sandbox/launch.h"
#include "sandbox/self.h"

namespace cordon::cell {

/// What a real command's run showed about the sandbox.
struct Assessment {
  /// Nothing where commands are refused.
  std::optional<sandbox::Tier> tier;
  std::vector<std::string> layers;
  std::vector<std::string> not_enforced;
  /// Each names its remedy where there is one.
  std::vector<std::string> problems;
};

/// A command on its way to the sandbox.
struct Preparation {
  const permissions::Allowance& allowance;
  /// A new one replaces it if the helper dies.
  std::shared_ptr<const sandbox::Cell> cell;
  /// Its `environment` is not filled in yet. Only the full tier applies its `guards`.
  sandbox::Launch& launch;
  /// The command's own `env` is added after these.
  Variables& variables;
  sandbox::LaunchDescriptors& descriptors;
  /// The host folder that commands see as $CORDON_PATCH_MAIL.
  std::string mail_folder;
  /// A task's patches must pass its own checks, so its commands send none.
  bool may_patch = true;
};

/// One part of the confinement that has a state of its own, such as the proxy. Thread-safe.
class Layer {
 public:
  virtual ~Layer() = default;

  /// Called with each new cell, before any command runs in it.
  virtual Result<> on_new_cell(const std::shared_ptr<const sandbox::Cell>& /*cell*/) { return {}; }

  /// Adjusts one command, and gives what must stay with it, or null. An error stops the command.
  virtual Result<std::unique_ptr<Companion>> prepare(Preparation& command) = 0;

  /// The same for the git behind the git tools.
  virtual Result<> prepare_git_job(sandbox::Launch& /*launch*/) { return {}; }

  /// Adds the files that it goes on using once the daemon has confined itself.
  virtual void add_path_rules(std::vector<sandbox::PathRule>& /*path_rules*/) const {}

  /// Adds what it enforces in `assessment.tier`, and what it does not.
  virtual void assess(Assessment& assessment) = 0;
};

}  // namespace cordon::cell
