// Which guards one command has, when it starts and as the workspace changes under it.

#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "commands/layers/guards/guard_plan.h"
#include "commands/layers/guards/places.h"
#include "permissions/approved_command.h"
#include "workspace/tree/path_classes.h"

namespace cordon::guards {

/// The workspace at one moment.
struct Situation {
  const tree::Classes& classes;
  const Places& places;
  const std::vector<tree::Rule>& secrets;
};

/// For one thread at a time, except note_result().
class CommandGuards {
 public:
  /// `number` counts the commands. `hides_git` is for `--git hidden`.
  CommandGuards(const workspace::Workspace& workspace, permissions::Allowance allowance, uint64_t number,
                bool hides_git)
      : workspace_(workspace), allowance_(std::move(allowance)), number_(number), hides_git_(hides_git) {}

  uint64_t number() const { return number_; }
  bool has(policy::Permission permission) const { return allowance_.permissions.contains(permission); }
  const std::vector<std::string>& outputs() const { return allowance_.outputs; }
  bool checks_out() const { return allowance_.checks_out; }
  std::chrono::steady_clock::duration age() const { return std::chrono::steady_clock::now() - started_; }

  /// Adds to `guards`, which other layers may have begun. Gives the folders that had to be guarded whole.
  Result<std::vector<std::string>> plan(const Situation& situation, std::vector<sandbox::Guard>& guards);
  /// The guards that it must have now.
  std::vector<sandbox::Guard> renewed(const Situation& situation);

  /// Notes those secret files as the agent's own that this command has evidently written. Gives whether there
  /// were any.
  bool claim_own_files(const std::vector<tree::Rule>& secrets, const tree::Provenance& provenance) const;

  /// The agent has had a result, and no longer waits for the command.
  void note_result() { is_awaited_ = false; }
  /// Whether a file that has just appeared is likelier to be this command's than the user's.
  bool is_awaited() const;
  /// It has no guard yet on a secret file that it may have written.
  bool has_spared_secret() const { return has_spared_secret_; }
  bool hides_password() const { return hides_password_; }

 private:
  bool is_likely_output(const std::string& path) const;
  void add_places(const Places& places, GuardPlan& plan) const;
  void add_secrets(const Situation& situation, GuardPlan& plan, bool is_running);

  const workspace::Workspace& workspace_;
  const permissions::Allowance allowance_;
  const uint64_t number_;
  const bool hides_git_;
  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::atomic<bool> is_awaited_ = true;
  bool has_spared_secret_ = false;
  bool hides_password_ = false;
  /// Those of other layers that fall off when a file is replaced.
  std::vector<sandbox::Guard> redirections_;
  /// The secrets that were there before it, or that it has been kept from.
  std::set<std::string> others_secrets_;
};

}  // namespace cordon::guards
