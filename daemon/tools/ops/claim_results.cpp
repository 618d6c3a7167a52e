#include "tools/ops/claim_results.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "tools/declare/bound.h"

namespace cordon::tools {
namespace {

struct ClaimOutcomeInfo {
  claims::Outcome outcome;
  std::string_view name;
  int exit_status;
};

constexpr auto claim_outcomes = std::to_array<ClaimOutcomeInfo>({
    {claims::Outcome::shared_checkout_acquired, "SHARED_CHECKOUT_ACQUIRED", 0},
    {claims::Outcome::isolated_checkout_acquired, "ISOLATED_CHECKOUT_ACQUIRED", 0},
    {claims::Outcome::isolated_checkout_setup_required, "ISOLATED_CHECKOUT_SETUP_REQUIRED", 4},
    {claims::Outcome::conflict, "CLAIM_SCOPE_CONFLICT_WAIT_REQUIRED", 3},
    {claims::Outcome::claim_id_exists, "CLAIM_ID_EXISTS", 3},
    {claims::Outcome::invalid_scope, "INVALID_SCOPE", 2},
    {claims::Outcome::extended, "EXTENDED", 0},
    {claims::Outcome::deadline_extended, "DEADLINE_EXTENDED", 0},
    {claims::Outcome::heartbeat, "HEARTBEAT", 0},
    {claims::Outcome::claim_not_found, "CLAIM_NOT_FOUND", 1},
    {claims::Outcome::released, "RELEASED", 0},
});

constexpr size_t shown_scope_entries = 25;
constexpr size_t shown_conflicts = 20;

const ClaimOutcomeInfo& info_of(claims::Outcome outcome) {
  return *std::ranges::find(claim_outcomes, outcome, &ClaimOutcomeInfo::outcome);
}

Time claim_time(int64_t ms) {
  return {ms / claims::second_ms};
}

std::string worktree_path(const workspace::Workspace& workspace, std::string_view path) {
  return std::string(is_within(path, workspace.path()) ? relative_to(path, workspace.path()) : path);
}

ShownClaim show_claim(const workspace::Workspace& workspace, const claims::Claim& claim, int64_t now_ms,
                      size_t most_entries = shown_scope_entries) {
  ShownClaim shown{claim, now_ms, most_entries};
  if (!claim.worktree.empty()) shown.worktree = worktree_path(workspace, claim.worktree);
  return shown;
}

struct ShownScope {
  const claims::Scope& scope;
  size_t most_entries;
};

void scope_fields(Fields<ShownScope>& fields) {
  fields.add("all_files", [](const ShownScope& shown) { return shown.scope.trees.contains("."); });
  for (const claims::ScopePart& part : claims::scope_parts) {
    fields.add(part.key, [&](const ShownScope& shown) {
      return shown.scope.*part.names | std::views::take(shown.most_entries);
    });
  }
  fields.add_if_set("truncated", [](const ShownScope& shown) {
    return std::ranges::any_of(claims::scope_parts, [&](const claims::ScopePart& part) {
      return (shown.scope.*part.names).size() > shown.most_entries;
    });
  });
}

void worktree_fields(Fields<ShownClaim>& fields) {
  fields.add("worktree", &ShownClaim::worktree).add("branch", &ShownClaim::branch);
}

void claim_fields(Fields<ShownClaim>& fields) {
  using C = const ShownClaim&;
  fields.add("claim_id", &ShownClaim::id)
      .add("agent", &ShownClaim::agent)
      .add("task", &ShownClaim::task)
      .add_if_set("root_task_id", &ShownClaim::root_task_id)
      .add_if_set("parent_claim_id", &ShownClaim::parent_id)
      .add(
          "scope", [](C claim) { return ShownScope{claim.scope, claim.most_entries}; }, scope_fields)
      .when([](C claim) { return !claim.worktree.empty(); }, worktree_fields)
      .add("acquired_at", [](C claim) { return claim_time(claim.acquired_ms); })
      .add("heartbeat_at", [](C claim) { return claim_time(claim.heartbeat_ms); })
      .add("expected_duration_seconds", [](C claim) { return claim.expected_ms / claims::second_ms; })
      .add("hard_stop_at", [](C claim) { return claim_time(claim.hard_stop_ms); })
      .add("stale", [](C claim) { return claim.is_stale(claim.now_ms); });
}

std::string claim_line(const ShownClaim& claim) {
  std::string line =
      claims::claim_text(claim, claim.now_ms) + " on " + claims::scope_text(claim.scope, claim.most_entries);
  if (!claim.parent_id.empty()) line += ", under claim " + visible(claim.parent_id);
  if (claim.worktree.empty()) return line;
  return fmt::format("{}, in the worktree {} on the branch {}", line, visible(claim.worktree),
                     visible(claim.branch));
}

void conflict_fields(Fields<ClaimAnswer::Conflict>& fields) {
  using Conflict = ClaimAnswer::Conflict;
  fields.add("holder", &Conflict::holder, claim_fields)
      .add(
          "overlap",
          [](const Conflict& conflict) { return ShownScope{conflict.overlap, shown_scope_entries}; },
          scope_fields);
}

void removal_fields(Fields<worktrees::Removal>& fields) {
  using worktrees::Removal;
  fields.add("worktree", &Removal::path)
      .add("worktree_kept", [](const Removal& removal) { return !removal.kept_because.empty(); })
      .add_if_set(
          "kept_branch",
          [](const Removal& removal) { return removal.kept_because.empty() ? removal.kept_branch : ""; })
      .add_if_set("kept_because", &Removal::kept_because);
}

std::string removal_text(const worktrees::Removal& removal) {
  if (!removal.kept_because.empty()) {
    return fmt::format(
        "The worktree {} is kept: {}. Acquire the same claim_id with isolate to go on in it, or save its "
        "work and release again to remove it.",
        visible(removal.path), visible(removal.kept_because));
  }
  std::string text = fmt::format("The worktree {} is removed.", visible(removal.path));
  if (removal.kept_branch.empty()) return text;
  return fmt::format("{} Its commits stay on the branch {}, to be merged.", text,
                     visible(removal.kept_branch));
}

/// What the holder does next.
std::string advice_for(const ClaimAnswer& answer) {
  switch (answer.outcome) {
    case claims::Outcome::shared_checkout_acquired:
      return "Pass this claim_id to apply_patch.";
    case claims::Outcome::isolated_checkout_acquired:
      return fmt::format(
          "{}Start patch paths with {}/, use it as workdir, and pass this claim_id to apply_patch.",
          answer.resumed ? "The worktree was kept from earlier, and is as it was left. " : "",
          visible(answer.claim->worktree));
    case claims::Outcome::claim_id_exists:
      return "If it is yours, go on with it. If not, choose another claim_id.";
    default:
      return "";
  }
}

void kept_worktree_fields(Fields<worktrees::Worktree>& fields) {
  fields.add("worktree", &worktrees::Worktree::path).add("branch", &worktrees::Worktree::branch);
}

void archived_day_fields(Fields<claims::ArchivedDay>& fields) {
  using claims::ArchivedDay;
  fields.add("day", &ArchivedDay::day).add("file", &ArchivedDay::file).add("events", &ArchivedDay::events);
}

double in_seconds(int64_t ms) {
  return static_cast<double>(ms) / claims::second_ms;
}

void duration_fields(Fields<claims::Durations>& fields) {
  using D = const claims::Durations&;
  fields.add("count", &claims::Durations::count)
      .add("median_seconds", [](D times) { return in_seconds(times.median_ms); })
      .add("p95_seconds", [](D times) { return in_seconds(times.p95_ms); })
      .add("max_seconds", [](D times) { return in_seconds(times.max_ms); })
      .add("total_seconds", [](D times) { return in_seconds(times.total_ms); });
}

std::string durations_text(const claims::Durations& times) {
  if (times.count == 0) return "0";
  return fmt::format("{}, median {:.1f} s, 95th percentile {:.1f} s, longest {:.1f} s, in all {:.1f} s",
                     times.count, in_seconds(times.median_ms), in_seconds(times.p95_ms),
                     in_seconds(times.max_ms), in_seconds(times.total_ms));
}

void contested_path_fields(Fields<claims::Contested>& fields) {
  fields.add("path", &claims::Contested::name).add("conflicts", &claims::Contested::conflicts);
}

void contested_resource_fields(Fields<claims::Contested>& fields) {
  fields.add("resource", &claims::Contested::name).add("conflicts", &claims::Contested::conflicts);
}

std::string contested_text(std::string_view kinds, const std::vector<claims::Contested>& list) {
  std::string text = list.empty() ? "" : fmt::format("\nThe most contested {}:", kinds);
  for (const claims::Contested& each : list)
    text += fmt::format("\n{:>6}  {}", each.conflicts, visible(each.name));
  return text;
}

void contention_fields(Fields<claims::Report>& fields) {
  using claims::Report;
  fields.add("outcome", [](const Report& /*report*/) { return "REPORT"; })
      .add_if_set("since",
                  [](const Report& report) {
                    return report.since_ms == 0 ? std::nullopt : std::optional(claim_time(report.since_ms));
                  })
      .add("conflicts",
           [](const Report& report) {
             return report.events.contains("conflict") ? report.events.at("conflict") : 0;
           })
      .add("events",
           [](const Report& report) {
             return boost::json::object(report.events.begin(), report.events.end());
           })
      .add("waits", &Report::waits, duration_fields)
      .add("unresolved_waits", &Report::unresolved_waits)
      .add("holds", &Report::holds, duration_fields)
      .add("contested_paths", &Report::paths, contested_path_fields)
      .add("contested_resources", &Report::resources, contested_resource_fields);
}

}  // namespace

int exit_status_of(claims::Outcome outcome) {
  return info_of(outcome).exit_status;
}

ClaimAnswer::ClaimAnswer(const workspace::Workspace& workspace, const claims::Answer& answer)
    : outcome(answer.outcome), reason(answer.reason), resumed(answer.resumed), removal(answer.removal) {
  warnings = answer.warnings;
  if (answer.claim) claim = show_claim(workspace, *answer.claim, answer.now_ms);
  for (const claims::Conflict& conflict : answer.conflicts | std::views::take(shown_conflicts))
    conflicts.push_back({show_claim(workspace, conflict.holder, answer.now_ms), conflict.overlap});
  if (answer.conflicts.size() > shown_conflicts)
    warnings.push_back(
        fmt::format("{} more claims are in the way.", answer.conflicts.size() - shown_conflicts));
  if (!removal) return;
  removal->path = worktree_path(workspace, removal->path);
  warnings.insert(warnings.end(), removal->warnings.begin(), removal->warnings.end());
}

void ClaimAnswer::declare(Fields<ClaimAnswer>& fields) {
  using R = const ClaimAnswer&;
  fields.add("outcome", [](R answer) { return info_of(answer.outcome).name; })
      .add_if_set("reason", &ClaimAnswer::reason)
      .add_if_set("claim", &ClaimAnswer::claim, claim_fields)
      .when([](R answer) { return answer.outcome == claims::Outcome::isolated_checkout_acquired; },
            [](Fields<ClaimAnswer>& isolated) {
              isolated.include(&ClaimAnswer::claim, worktree_fields).add("resumed", &ClaimAnswer::resumed);
            })
      // The first conflict's fields stand by themselves too.
      .include([](R answer) { return answer.conflicts.empty() ? nullptr : answer.conflicts.data(); },
               conflict_fields)
      .add_if_set("conflicts", &ClaimAnswer::conflicts, conflict_fields)
      .include(&ClaimAnswer::removal, removal_fields);
}

TextBlocks ClaimAnswer::to_text() const {
  std::string text = fmt::format("{}: {}", info_of(outcome).name, visible(reason));
  if (claim) {
    text += outcome == claims::Outcome::released
                ? fmt::format("claim {} of agent {}.", visible(claim->id), visible(claim->agent))
                : claim_line(*claim) + ".";
  }
  if (const std::string advice = advice_for(*this); !advice.empty()) text += "\n" + advice;
  if (!conflicts.empty()) text += "Nothing was claimed. Wait and try again, or take other work.";
  for (const auto& [holder, overlap] : conflicts) {
    text += fmt::format("\n{}: held by {}", claims::scope_text(overlap, shown_scope_entries),
                        claims::claim_text(holder, holder.now_ms));
  }
  if (removal) text += "\n" + removal_text(*removal);
  return {text};
}

ClaimStatus::ClaimStatus(const workspace::Workspace& workspace, const claims::Status& status,
                         std::string_view only, size_t skipped)
    : kept_worktrees(status.kept_worktrees), skip(skipped) {
  const size_t most = only.empty() ? shown_scope_entries : claims::max_scope_entries;
  for (const auto& [id, claim] : status.claims.live) {
    if ((!only.empty() && id != only) || total++ < skip) continue;
    live.push_back(show_claim(workspace, claim, status.claims.now_ms, most));
    if (claim.scope.size() > most && !next_action)
      next_action = NextAction{"claim_status", {{"claim_id", id}}};
  }
  for (worktrees::Worktree& worktree : kept_worktrees)
    worktree.path = worktree_path(workspace, worktree.path);
}

bool ClaimStatus::shrink(double share, NextAction again) {
  if (!keep_share(live, share)) return false;
  next_action = std::move(again).with("skip", skip + live.size());
  return true;
}

void ClaimStatus::declare(Fields<ClaimStatus>& fields) {
  fields.add("outcome", [](const ClaimStatus& /*status*/) { return "STATUS"; })
      .add("claims", &ClaimStatus::live, claim_fields)
      .add("total_claims", &ClaimStatus::total)
      .add("truncated",
           [](const ClaimStatus& status) { return status.skip + status.live.size() < status.total; })
      .add("kept_worktrees", &ClaimStatus::kept_worktrees, kept_worktree_fields);
}

TextBlocks ClaimStatus::to_text() const {
  std::string text = fmt::format("STATUS: {} live claim{}.", total, total == 1 ? "" : "s");
  for (const ShownClaim& claim : live) text += "\n" + claim_line(claim);
  for (const worktrees::Worktree& worktree : kept_worktrees) {
    text += fmt::format("\nKept from an ended claim: the worktree {} on the branch {}",
                        visible(worktree.path), visible(worktree.branch));
  }
  return {text};
}

ClaimReset::ClaimReset(const std::vector<claims::Claim>& ended) {
  std::ranges::transform(ended, std::back_inserter(ended_ids), &claims::Claim::id);
}

void ClaimReset::declare(Fields<ClaimReset>& fields) {
  fields.add("outcome", [](const ClaimReset& /*reset*/) { return "RESET"; })
      .add("ended", &ClaimReset::ended_ids)
      // The live claims, as claim_status has them. A reset leaves none.
      .add("claims", [](const ClaimReset& /*reset*/) { return std::vector<std::string>(); });
}

TextBlocks ClaimReset::to_text() const {
  return {"RESET: The registry is empty." +
          (ended_ids.empty() ? "" : " Ended: " + visible(join(ended_ids, ", ")) + ".")};
}

void JournalMaintenance::declare(Fields<JournalMaintenance>& fields) {
  fields.add("outcome", [](const JournalMaintenance& /*done*/) { return "JOURNAL_MAINTAINED"; })
      .add("archived", &JournalMaintenance::archived, archived_day_fields)
      .add("hot_events", &JournalMaintenance::hot_events);
}

TextBlocks JournalMaintenance::to_text() const {
  std::string text = fmt::format("JOURNAL_MAINTAINED: {} events stay in the journal.", hot_events);
  for (const claims::ArchivedDay& day : archived)
    text += fmt::format("\nArchived {} events in {}", day.events, day.file);
  return {text};
}

ContentionReport::ContentionReport(claims::Report given) : report(std::move(given)) {
  warnings = std::move(report.warnings);
}

void ContentionReport::declare(Fields<ContentionReport>& fields) {
  fields.include(&ContentionReport::report, contention_fields);
}

TextBlocks ContentionReport::to_text() const {
  std::vector<std::string> counts;
  counts.reserve(report.events.size());
  for (const auto& [event, count] : report.events)
    counts.push_back(fmt::format("{} {}", count, visible(event)));
  return {
      fmt::format("REPORT: Events{}: {}\nWaits that ended: {}\nWaits that did not: {}\nHolds: {}{}{}",
                  report.since_ms == 0 ? "" : " since " + format_time(report.since_ms / claims::second_ms),
                  counts.empty() ? "none" : join(counts, ", "), durations_text(report.waits),
                  report.unresolved_waits, durations_text(report.holds),
                  contested_text("paths", report.paths), contested_text("resources", report.resources))};
}

}  // namespace cordon::tools
