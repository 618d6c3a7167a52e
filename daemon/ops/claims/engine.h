// The operations on claims: acquire, extend, heartbeat and release, with a worktree for an isolated claim.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "git/worktrees/worktrees.h"
#include "ops/claims/registry.h"

namespace cordon::claims {

inline constexpr int64_t max_claim_seconds = 30 * 86'400;
inline constexpr size_t max_live_claims = 1000;
inline constexpr auto dispositions = std::to_array<std::string_view>({"done", "blocked", "handoff"});

enum class Outcome {
  shared_checkout_acquired,
  isolated_checkout_acquired,
  isolated_checkout_setup_required,
  conflict,
  claim_id_exists,
  invalid_scope,
  extended,
  deadline_extended,
  heartbeat,
  claim_not_found,
  released,
};

struct Acquisition {
  std::string claim_id;
  std::string agent;
  std::string task;
  std::string root_task_id;
  std::string parent_claim_id;
  WantedScope scope;
  bool isolate = false;
  std::string branch;
  std::string base;
  std::optional<int64_t> expected_duration_seconds;
  std::optional<int64_t> hard_stop_seconds;
};

struct Conflict {
  Claim holder;
  Scope overlap;
};

struct Answer {
  Outcome outcome = Outcome::claim_not_found;
  int64_t now_ms = 0;
  /// The claim that was asked about, where it exists or has just ended.
  std::optional<Claim> claim;
  std::vector<Conflict> conflicts;
  /// Why, for an invalid scope, a missing claim or a missing set-up.
  std::string reason;
  /// What became of its worktree.
  std::optional<worktrees::Removal> removal;
  bool resumed = false;
  std::vector<std::string> warnings;
};

struct Status {
  Snapshot claims;
  /// Worktrees that were left behind by claims that have ended.
  std::vector<worktrees::Worktree> kept_worktrees;
};

/// The claims of one repository. Safe across threads and processes. A refusal is an Outcome; an error means a
/// malformed argument or a fault.
class Engine {
 public:
  /// Touches no file. `git` is used only for isolated claims.
  Engine(const workspace::Workspace& workspace, git::Run git, Clock clock = system_now_ms);

  Result<Answer> acquire(const Acquisition& wanted, const std::stop_token& cancelled = {});
  /// Adds all of `more` to the claim's scope, or none of it.
  Result<Answer> extend(const std::string& id, const WantedScope& more);
  /// Puts the hard stop `seconds` from now, which has to be later than it was.
  Result<Answer> extend_deadline(const std::string& id, int64_t seconds, std::string_view reason);
  Result<Answer> heartbeat(const std::string& id);
  /// Ends the claim. If it has ended already but left a worktree, removing that counts as its release.
  Result<Answer> release(const std::string& id, std::string_view disposition);

  Result<Status> status();
  /// Ends every claim, and gives them. The journal and the worktrees stay.
  Result<std::vector<Claim>> reset();

  Registry& registry() { return registry_; }

 private:
  /// Saves the claim unless it conflicts. With `keep` false it only checks, though a refusal is still
  /// journalled.
  Result<Answer> admit(Claim claim, bool keep);
  Result<Answer> acquire_isolated(Claim claim, const worktrees::WantedWorktree& wanted);
  /// Runs `work` on a copy of a live claim. The call counts as a heartbeat.
  Result<Answer> with_claim(const std::string& id, const std::function<Result<Answer>(Change&, Claim)>& work);
  Result<std::optional<worktrees::Removal>> remove_unclaimed(const std::string& path);

  const workspace::Workspace& workspace_;
  Registry registry_;
  worktrees::Worktrees worktrees_;
};

}  // namespace cordon::claims
