#include "tools/ops/claim_results.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"

namespace cordon::ops {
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

std::string claim_time(int64_t ms) {
  return format_time(ms / claims::second_ms);
}

/// Relative where the coding tools can reach it.
std::string_view worktree_path(const workspace::Workspace& workspace, std::string_view path) {
  return is_within(path, workspace.path()) ? relative_to(path, workspace.path()) : path;
}

tools::Success claim_success(std::string_view outcome, std::string_view text) {
  return {.fields = {{"outcome", outcome}}, .text = {fmt::format("{}: {}", outcome, text)}};
}

boost::json::object scope_fields(const claims::Scope& scope, size_t most) {
  boost::json::object fields{{"all_files", scope.trees.contains(".")}};
  for (const claims::ScopePart& part : claims::scope_parts) {
    const claims::Names& names = scope.*part.names;
    fields[part.key] = boost::json::array(
        names.begin(), std::ranges::next(names.begin(), static_cast<ptrdiff_t>(most), names.end()));
    if (names.size() > most) fields["truncated"] = true;
  }
  return fields;
}

boost::json::object claim_fields(const workspace::Workspace& workspace, const claims::Claim& claim,
                                 int64_t now_ms, size_t most = shown_scope_entries) {
  boost::json::object fields{{"claim_id", claim.id}, {"agent", claim.agent}, {"task", claim.task}};
  if (!claim.root_task_id.empty()) fields["root_task_id"] = claim.root_task_id;
  if (!claim.parent_id.empty()) fields["parent_claim_id"] = claim.parent_id;
  fields["scope"] = scope_fields(claim.scope, most);
  if (!claim.worktree.empty()) {
    fields["worktree"] = worktree_path(workspace, claim.worktree);
    fields["branch"] = claim.branch;
  }
  fields["acquired_at"] = claim_time(claim.acquired_ms);
  fields["heartbeat_at"] = claim_time(claim.heartbeat_ms);
  fields["expected_duration_seconds"] = claim.expected_ms / claims::second_ms;
  fields["hard_stop_at"] = claim_time(claim.hard_stop_ms);
  fields["stale"] = claim.is_stale(now_ms);
  return fields;
}

std::string claim_line(const workspace::Workspace& workspace, const claims::Claim& claim, int64_t now_ms,
                       size_t most = shown_scope_entries) {
  std::string line = claims::claim_text(claim, now_ms) + " on " + claims::scope_text(claim.scope, most);
  if (!claim.parent_id.empty()) line += ", under claim " + visible(claim.parent_id);
  if (claim.worktree.empty()) return line;
  return fmt::format("{}, in the worktree {} on the branch {}", line,
                     visible(worktree_path(workspace, claim.worktree)), visible(claim.branch));
}

void add_conflicts(tools::Success& success, const workspace::Workspace& workspace,
                   const claims::Answer& answer) {
  std::string& text = success.text.front();
  text += "Nothing was claimed. Wait and try again, or take other work.";
  boost::json::array all;
  for (const claims::Conflict& conflict : answer.conflicts | std::views::take(shown_conflicts)) {
    all.push_back(boost::json::object{{"holder", claim_fields(workspace, conflict.holder, answer.now_ms)},
                                      {"overlap", scope_fields(conflict.overlap, shown_scope_entries)}});
    text += fmt::format("\n{}: held by {}", claims::scope_text(conflict.overlap, shown_scope_entries),
                        claims::claim_text(conflict.holder, answer.now_ms));
  }
  if (answer.conflicts.size() > shown_conflicts)
    success.warnings.push_back(
        fmt::format("{} more claims are in the way.", answer.conflicts.size() - shown_conflicts));
  success.fields["holder"] = all.front().at("holder");
  success.fields["overlap"] = all.front().at("overlap");
  success.fields["conflicts"] = std::move(all);
}

void add_removal(tools::Success& success, const workspace::Workspace& workspace,
                 const worktrees::Removal& removal) {
  const std::string_view path = worktree_path(workspace, removal.path);
  success.fields["worktree"] = path;
  success.fields["worktree_kept"] = !removal.kept_because.empty();
  success.warnings.insert(success.warnings.end(), removal.warnings.begin(), removal.warnings.end());
  if (removal.kept_because.empty()) {
    success.text.front() += fmt::format("\nThe worktree {} is removed.", visible(path));
    if (removal.kept_branch.empty()) return;
    success.fields["kept_branch"] = removal.kept_branch;
    success.text.front() +=
        fmt::format(" Its commits stay on the branch {}, to be merged.", visible(removal.kept_branch));
    return;
  }
  success.fields["kept_because"] = removal.kept_because;
  success.text.front() += fmt::format(
      "\nThe worktree {} is kept: {}. Acquire the same claim_id with isolate to go on in it, or save its "
      "work and release again to remove it.",
      visible(path), visible(removal.kept_because));
}

/// What the holder does next.
std::string advice_for(const workspace::Workspace& workspace, const claims::Answer& answer) {
  switch (answer.outcome) {
    case claims::Outcome::shared_checkout_acquired:
      return "Pass this claim_id to apply_patch.";
    case claims::Outcome::isolated_checkout_acquired:
      return fmt::format(
          "{}Start patch paths with {}/, use it as workdir, and pass this claim_id to apply_patch.",
          answer.resumed ? "The worktree was kept from earlier, and is as it was left. " : "",
          visible(worktree_path(workspace, answer.claim->worktree)));
    case claims::Outcome::claim_id_exists:
      return "If it is yours, go on with it. If not, choose another claim_id.";
    default:
      return "";
  }
}

void add_durations(tools::Success& success, std::string_view key, std::string_view title,
                   const claims::Durations& times) {
  const auto seconds = [](int64_t ms) { return static_cast<double>(ms) / claims::second_ms; };
  success.fields[key] = {{"count", times.count},
                         {"median_seconds", seconds(times.median_ms)},
                         {"p95_seconds", seconds(times.p95_ms)},
                         {"max_seconds", seconds(times.max_ms)},
                         {"total_seconds", seconds(times.total_ms)}};
  success.text.front() += fmt::format("\n{}: {}", title, times.count);
  if (times.count == 0) return;
  success.text.front() += fmt::format(
      ", median {:.1f} s, 95th percentile {:.1f} s, longest {:.1f} s, in all {:.1f} s",
      seconds(times.median_ms), seconds(times.p95_ms), seconds(times.max_ms), seconds(times.total_ms));
}

void add_contested(tools::Success& success, std::string_view kind,
                   const std::vector<claims::Contested>& list) {
  boost::json::array all;
  if (!list.empty()) success.text.front() += fmt::format("\nThe most contested {}s:", kind);
  for (const claims::Contested& each : list) {
    all.push_back(boost::json::object{{kind, each.name}, {"conflicts", each.conflicts}});
    success.text.front() += fmt::format("\n{:>6}  {}", each.conflicts, visible(each.name));
  }
  success.fields[fmt::format("contested_{}s", kind)] = std::move(all);
}

}  // namespace

int exit_status_of(claims::Outcome outcome) {
  return info_of(outcome).exit_status;
}

tools::Success answer_result(const workspace::Workspace& workspace, const claims::Answer& answer) {
  tools::Success success = claim_success(info_of(answer.outcome).name, visible(answer.reason));
  success.warnings = answer.warnings;
  if (!answer.reason.empty()) success.fields["reason"] = answer.reason;
  if (const auto& claim = answer.claim) {
    success.fields["claim"] = claim_fields(workspace, *claim, answer.now_ms);
    success.text.front() +=
        answer.outcome == claims::Outcome::released
            ? fmt::format("claim {} of agent {}.", visible(claim->id), visible(claim->agent))
            : claim_line(workspace, *claim, answer.now_ms) + ".";
  }
  if (answer.outcome == claims::Outcome::isolated_checkout_acquired) {
    success.fields["worktree"] = worktree_path(workspace, answer.claim->worktree);
    success.fields["branch"] = answer.claim->branch;
    success.fields["resumed"] = answer.resumed;
  }
  if (const std::string advice = advice_for(workspace, answer); !advice.empty())
    success.text.front() += "\n" + advice;
  if (!answer.conflicts.empty()) add_conflicts(success, workspace, answer);
  if (answer.removal) add_removal(success, workspace, *answer.removal);
  return success;
}

tools::Success status_result(const workspace::Workspace& workspace, const claims::Status& status,
                             std::string_view only) {
  const size_t most = only.empty() ? shown_scope_entries : claims::max_scope_entries;
  std::string text;
  boost::json::array live;
  std::optional<tools::NextAction> whole;
  for (const auto& [id, claim] : status.claims.live) {
    if (!only.empty() && id != only) continue;
    live.push_back(claim_fields(workspace, claim, status.claims.now_ms, most));
    text += "\n" + claim_line(workspace, claim, status.claims.now_ms, most);
    if (claim.scope.size() > most && !whole) whole = tools::NextAction{"claim_status", {{"claim_id", id}}};
  }
  boost::json::array kept;
  for (const worktrees::Worktree& worktree : status.kept_worktrees) {
    const std::string_view path = worktree_path(workspace, worktree.path);
    kept.push_back(boost::json::object{{"worktree", path}, {"branch", worktree.branch}});
    text += fmt::format("\nKept from an ended claim: the worktree {} on the branch {}", visible(path),
                        visible(worktree.branch));
  }
  tools::Success success = claim_success(
      "STATUS", fmt::format("{} live claim{}.{}", live.size(), live.size() == 1 ? "" : "s", text));
  success.fields["claims"] = std::move(live);
  success.fields["kept_worktrees"] = std::move(kept);
  success.next_action = std::move(whole);
  return success;
}

tools::Success reset_result(const std::vector<claims::Claim>& ended) {
  std::vector<std::string> ids;
  std::ranges::transform(ended, std::back_inserter(ids), &claims::Claim::id);
  tools::Success success = claim_success(
      "RESET", "The registry is empty." + (ids.empty() ? "" : " Ended: " + visible(join(ids, ", ")) + "."));
  success.fields["ended"] = boost::json::array(ids.begin(), ids.end());
  success.fields["claims"].emplace_array();
  return success;
}

tools::Success maintenance_result(const claims::Maintenance& done) {
  tools::Success success =
      claim_success("JOURNAL_MAINTAINED", fmt::format("{} events stay in the journal.", done.hot_events));
  boost::json::array archived;
  for (const claims::ArchivedDay& day : done.archived) {
    archived.push_back(boost::json::object{{"day", day.day}, {"file", day.file}, {"events", day.events}});
    success.text.front() += fmt::format("\nArchived {} events in {}", day.events, day.file);
  }
  success.fields["archived"] = std::move(archived);
  success.fields["hot_events"] = done.hot_events;
  return success;
}

tools::Success report_result(const claims::Report& report) {
  std::vector<std::string> counts;
  boost::json::object events;
  for (const auto& [event, count] : report.events) {
    counts.push_back(fmt::format("{} {}", count, visible(event)));
    events[event] = count;
  }
  tools::Success success =
      claim_success("REPORT", fmt::format("Events{}: {}",
                                          report.since_ms == 0 ? "" : " since " + claim_time(report.since_ms),
                                          counts.empty() ? "none" : join(counts, ", ")));
  if (report.since_ms != 0) success.fields["since"] = claim_time(report.since_ms);
  success.fields["conflicts"] = events.contains("conflict") ? events.at("conflict") : 0;
  success.fields["events"] = std::move(events);
  add_durations(success, "waits", "Waits that ended", report.waits);
  success.fields["unresolved_waits"] = report.unresolved_waits;
  success.text.front() += fmt::format("\nWaits that did not: {}", report.unresolved_waits);
  add_durations(success, "holds", "Holds", report.holds);
  add_contested(success, "path", report.paths);
  add_contested(success, "resource", report.resources);
  success.warnings = report.warnings;
  return success;
}

}  // namespace cordon::ops
