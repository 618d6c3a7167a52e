#include "ops/claims/engine.h"

#include <algorithm>

#include "base/text.h"

namespace cordon::claims {
namespace {

constexpr int64_t default_expected_seconds = 30 * 60;
constexpr int64_t default_hard_stop_seconds = 4 * 3600;
constexpr size_t max_prose_bytes = 4096;

Result<> check_prose(std::string_view what, std::string_view text) {
  if (!trim(text).empty() && text.size() <= max_prose_bytes) return {};
  return fail(Code::invalid_argument, "{} takes 1 to {} bytes of text.", what, max_prose_bytes);
}

Result<> check_seconds(std::string_view what, int64_t seconds) {
  if (seconds >= 1 && seconds <= max_claim_seconds) return {};
  return fail(Code::invalid_argument, "{} is 1 to {} (30 days), not {}.", what, max_claim_seconds, seconds);
}

/// The claim that was asked for, still without its scope, and with its times counted from 0.
Result<Claim> claim_from(const Acquisition& wanted) {
  TRY(check_name("claim_id", wanted.claim_id));
  TRY(check_name("agent", wanted.agent));
  TRY(check_prose("task", wanted.task));
  if (!wanted.root_task_id.empty()) TRY(check_name("root_task_id", wanted.root_task_id));
  if (!wanted.isolate && !(wanted.branch.empty() && wanted.base.empty()))
    return fail(Code::invalid_argument, "branch and base are for a worktree, so they need isolate.");
  const auto& expected = wanted.expected_duration_seconds;
  if (expected) TRY(check_seconds("expected_duration_seconds", *expected));
  const int64_t hard_stop = wanted.hard_stop_seconds.value_or(
      std::clamp(2 * expected.value_or(0), default_hard_stop_seconds, max_claim_seconds));
  TRY(check_seconds("hard_stop_seconds", hard_stop));
  if (expected.value_or(0) > hard_stop)
    return fail(Code::invalid_argument, "hard_stop_seconds cannot be less than expected_duration_seconds.");
  return Claim{.id = wanted.claim_id,
               .agent = wanted.agent,
               .task = wanted.task,
               .root_task_id = wanted.root_task_id,
               .parent_id = wanted.parent_claim_id,
               .expected_ms = expected.value_or(std::min(default_expected_seconds, hard_stop)) * second_ms,
               .hard_stop_ms = hard_stop * second_ms};
}

/// Finds who keeps `claim` from `wanted`, and records that in the journal.
Result<std::vector<Conflict>> find_conflicts(Change& change, const Claim& claim, const Scope& wanted) {
  const Snapshot& claims = change.claims();
  std::vector<Conflict> conflicts;
  Scope contested;
  boost::json::array holders;
  for (const auto& [id, other] : claims.live) {
    Scope both = overlap(wanted, other.scope);
    if (both.size() == 0 || id == claim.id || claims.is_ancestor(id, claim) ||
        claims.is_ancestor(claim.id, other))
      continue;
    contested.add(both);
    holders.emplace_back(id);
    conflicts.push_back({other, std::move(both)});
  }
  if (!conflicts.empty())
    TRY(change.note(claim, "conflict",
                    {{"holders", std::move(holders)}, {"overlap", stored_form(contested)}}));
  return conflicts;
}

Result<Answer> try_to_admit(Change& change, Claim claim, bool keep) {
  const Snapshot& claims = change.claims();
  if (const Claim* same = claims.find(claim.id))
    return Answer{.outcome = Outcome::claim_id_exists, .claim = *same};
  if (const Claim* parent = claims.find(claim.parent_id)) {
    if (claim.root_task_id.empty()) claim.root_task_id = parent->root_task_id;
  } else if (!claim.parent_id.empty()) {
    return Answer{.outcome = Outcome::invalid_scope,
                  .reason = fmt::format("The parent {} is no live claim.", excerpt(claim.parent_id))};
  }
  std::vector<Conflict> conflicts = TRY(find_conflicts(change, claim, claim.scope));
  if (!conflicts.empty()) return Answer{.outcome = Outcome::conflict, .conflicts = std::move(conflicts)};
  if (claims.live.size() >= max_live_claims)
    return fail(Code::invalid_argument, "A repository has at most {} live claims. Release some.",
                max_live_claims);

  claim.acquired_ms = claim.heartbeat_ms = claims.now_ms;
  claim.hard_stop_ms += claims.now_ms;
  if (keep) TRY(change.save(claim, "acquired", stored_form(claim)));
  const bool shared = claim.worktree.empty();
  return Answer{.outcome = shared ? Outcome::shared_checkout_acquired : Outcome::isolated_checkout_acquired,
                .claim = std::move(claim)};
}

bool is_claimed_worktree(const Snapshot& claims, const std::string& path) {
  return std::ranges::any_of(claims.live, [&](const auto& entry) { return entry.second.worktree == path; });
}

}  // namespace

Engine::Engine(const workspace::Workspace& workspace, git::Run git, Clock clock)
    : workspace_(workspace),
      registry_(workspace, std::move(clock)),
      worktrees_(workspace, "claim", std::move(git)) {}

Result<Answer> Engine::admit(Claim claim, bool keep) {
  Answer answer;
  const auto work = [&](Change& change) -> Result<> {
    answer = TRY(try_to_admit(change, std::move(claim), keep));
    answer.now_ms = change.claims().now_ms;
    return {};
  };
  TRY(registry_.change(work));
  return answer;
}

Result<Answer> Engine::acquire(const Acquisition& wanted, const std::stop_token& cancelled) {
  Claim claim = TRY(claim_from(wanted));
  auto scope = resolve_scope(workspace_, wanted.scope);
  if (!scope) return Answer{.outcome = Outcome::invalid_scope, .reason = std::move(scope.error().message)};
  claim.scope = std::move(*scope);
  if (!wanted.isolate) return admit(std::move(claim), true);
  return acquire_isolated(std::move(claim), {wanted.claim_id, wanted.branch, wanted.base, cancelled});
}

/// The worktree comes first and the claim last, so a crash in between leaves no claim that blocks.
Result<Answer> Engine::acquire_isolated(Claim claim, const worktrees::WantedWorktree& wanted) {
  constexpr Outcome success = Outcome::isolated_checkout_acquired;
  claim.worktree = worktrees_.path_for(wanted.name);
  // Check for conflicts first, so that a refusal does not wait while another claim's worktree is checked out.
  if (TRY(registry_.exists())) {
    if (Answer trial = TRY(admit(claim, false)); trial.outcome != success) return trial;
  }
  if (std::string obstacle = TRY(worktrees_.find_obstacle()); !obstacle.empty())
    return Answer{.outcome = Outcome::isolated_checkout_setup_required, .reason = std::move(obstacle)};
  const auto turn = TRY(worktrees_.take_turn());
  if (Answer trial = TRY(admit(claim, false)); trial.outcome != success) return trial;

  worktrees::MadeWorktree made = TRY(worktrees_.create(turn, wanted));
  claim.branch = made.worktree.branch;
  Result<Answer> answer = admit(std::move(claim), true);
  if (answer && answer->outcome == success) {
    answer->resumed = made.resumed;
    answer->warnings = std::move(made.warnings);
  } else if (!made.resumed) {
    // A claim on the shared checkout got in first.
    const auto removal = worktrees_.remove(turn, made.worktree);
    if (answer && !removal) answer->warnings.push_back(removal.error().message);
  }
  return answer;
}

Result<Answer> Engine::with_claim(const std::string& id,
                                  const std::function<Result<Answer>(Change&, Claim)>& work) {
  Answer answer{.reason = Snapshot().why_missing(id)};
  const auto find_and_work = [&](Change& change) -> Result<> {
    const Snapshot& claims = change.claims();
    if (const Claim* live = claims.find(id)) {
      Claim claim = *live;
      claim.heartbeat_ms = claims.now_ms;
      answer = TRY(work(change, std::move(claim)));
    } else {
      answer.reason = claims.why_missing(id);
    }
    answer.now_ms = claims.now_ms;
    return {};
  };
  if (TRY(registry_.exists())) TRY(registry_.change(find_and_work));
  return answer;
}

Result<Answer> Engine::extend(const std::string& id, const WantedScope& more) {
  auto scope = resolve_scope(workspace_, more);
  if (!scope) return Answer{.outcome = Outcome::invalid_scope, .reason = std::move(scope.error().message)};
  return with_claim(id, [&](Change& change, Claim claim) -> Result<Answer> {
    std::vector<Conflict> conflicts = TRY(find_conflicts(change, claim, *scope));
    if (!conflicts.empty()) return Answer{.outcome = Outcome::conflict, .conflicts = std::move(conflicts)};
    claim.scope.add(*scope);
    if (claim.scope.size() > max_scope_entries) {
      return Answer{.outcome = Outcome::invalid_scope,
                    .reason = fmt::format("A scope has at most {} entries.", max_scope_entries)};
    }
    TRY(change.save(claim, "extended", {{"scope", stored_form(*scope)}}));
    return Answer{.outcome = Outcome::extended, .claim = std::move(claim)};
  });
}

Result<Answer> Engine::extend_deadline(const std::string& id, int64_t seconds, std::string_view reason) {
  TRY(check_seconds("hard_stop_seconds", seconds));
  TRY(check_prose("reason", reason));
  return with_claim(id, [&](Change& change, Claim claim) -> Result<Answer> {
    const int64_t left_ms = claim.hard_stop_ms - change.claims().now_ms;
    if (seconds * second_ms < left_ms) {
      return fail(
          Code::invalid_argument,
          "hard_stop_seconds counts from now, and the claim still has {} seconds. Give more than that.",
          (left_ms + second_ms - 1) / second_ms);
    }
    claim.hard_stop_ms = change.claims().now_ms + seconds * second_ms;
    TRY(change.save(claim, "deadline_extended", {{"hard_stop_ms", claim.hard_stop_ms}, {"reason", reason}}));
    return Answer{.outcome = Outcome::deadline_extended, .claim = std::move(claim)};
  });
}

Result<Answer> Engine::heartbeat(const std::string& id) {
  return with_claim(id, [](Change& change, Claim claim) -> Result<Answer> {
    TRY(change.save(claim, "heartbeat"));
    return Answer{.outcome = Outcome::heartbeat, .claim = std::move(claim)};
  });
}

Result<Answer> Engine::release(const std::string& id, std::string_view disposition) {
  const auto end = [&](Change& change, Claim claim) -> Result<Answer> {
    TRY(change.end(claim, "released", {{"disposition", disposition}}));
    return Answer{.outcome = Outcome::released, .claim = std::move(claim)};
  };
  Answer answer = TRY(with_claim(id, end));
  if (answer.claim && answer.claim->worktree.empty()) return answer;
  // The claim has ended whatever happens now.
  auto removal = remove_unclaimed(answer.claim ? answer.claim->worktree : worktrees_.path_for(id));
  if (!removal) {
    answer.warnings.push_back("Its worktree could not be cleared away: " + removal.error().message);
    return answer;
  }
  answer.removal = std::move(*removal);
  if (!answer.claim && answer.removal && answer.removal->kept_because.empty()) {
    answer.outcome = Outcome::released;
    answer.reason = fmt::format("The claim {} had ended already.", excerpt(id));
  }
  return answer;
}

Result<std::optional<worktrees::Removal>> Engine::remove_unclaimed(const std::string& path) {
  if (!TRY(worktrees_.find(path))) return std::nullopt;
  const auto turn = TRY(worktrees_.take_turn());
  // Another agent may have taken it over meanwhile.
  if (is_claimed_worktree(TRY(registry_.read()), path)) return std::nullopt;
  const std::optional<worktrees::Worktree> worktree = TRY(worktrees_.find(path));
  if (!worktree) return worktrees::Removal{.path = path};
  return TRY(worktrees_.remove(turn, *worktree));
}

Result<Status> Engine::status() {
  Status status;
  status.kept_worktrees = TRY(worktrees_.list());
  status.claims = TRY(registry_.read());
  std::erase_if(status.kept_worktrees, [&](const worktrees::Worktree& worktree) {
    return is_claimed_worktree(status.claims, worktree.path);
  });
  return status;
}

Result<std::vector<Claim>> Engine::reset() {
  std::vector<Claim> ended;
  const auto end_all = [&](Change& change) -> Result<> {
    for (const auto& [id, claim] : change.claims().live) ended.push_back(claim);
    for (const Claim& claim : ended) TRY(change.end(claim, "reset"));
    return {};
  };
  if (TRY(registry_.exists())) TRY(registry_.change(end_all));
  return ended;
}

}  // namespace cordon::claims
