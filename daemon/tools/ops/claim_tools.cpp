// The claim tools: their arguments, and the calls of the claims engine.

#include "ops/claims/engine.h"
#include "tools/ops/catalog.h"
#include "tools/ops/checkout.h"
#include "tools/ops/claim_results.h"

namespace cordon::tools {
namespace {

struct ClaimArgs : InCheckout {
  std::string claim_id;
};

struct ClaimStatusArgs : ClaimArgs {
  int64_t skip = 0;
};

struct ClaimScopeArgs : ClaimArgs, claims::WantedScope {};

struct ClaimAcquireArgs : InCheckout, claims::Acquisition, claims::WantedScope {};

struct ClaimDeadlineArgs : ClaimArgs {
  int64_t hard_stop_seconds = 0;
  std::string reason;
};

struct ClaimReleaseArgs : ClaimArgs {
  std::string disposition = "done";
};

struct ClaimJournalArgs : InCheckout {
  int64_t hot_days = claims::default_hot_days;
};

struct ClaimReportArgs : InCheckout {
  std::string since;
};

/// Every checkout has the same registry, so naming one changes only where paths start.
Result<claims::Engine*> claims_for(const InCheckout& args, const Call& call) {
  TRY(find_checkout(call.engines.workspace, args));
  return &call.engines.ops.claims;
}

Outcome<ClaimAnswer> claim_outcome(const Result<claims::Answer>& answer, const Call& call) {
  if (!answer) return std::unexpected(answer.error());
  return ClaimAnswer(call.engines.workspace, *answer);
}

Outcome<ClaimAnswer> claim_acquire(const ClaimAcquireArgs& args, const Call& call) {
  claims::Acquisition wanted = static_cast<const claims::Acquisition&>(args);
  wanted.scope = static_cast<const claims::WantedScope&>(args);
  wanted.scope.checkout = TRY(find_checkout(call.engines.workspace, args));
  return claim_outcome(call.engines.ops.claims.acquire(wanted, call.cancelled), call);
}

Outcome<ClaimAnswer> claim_extend(const ClaimScopeArgs& args, const Call& call) {
  claims::WantedScope more = static_cast<const claims::WantedScope&>(args);
  more.checkout = TRY(find_checkout(call.engines.workspace, args));
  return claim_outcome(call.engines.ops.claims.extend(args.claim_id, more), call);
}

Outcome<ClaimAnswer> claim_extend_deadline(const ClaimDeadlineArgs& args, const Call& call) {
  claims::Engine* engine = TRY(claims_for(args, call));
  return claim_outcome(engine->extend_deadline(args.claim_id, args.hard_stop_seconds, args.reason), call);
}

Outcome<ClaimAnswer> claim_heartbeat(const ClaimArgs& args, const Call& call) {
  claims::Engine* engine = TRY(claims_for(args, call));
  return claim_outcome(engine->heartbeat(args.claim_id), call);
}

Outcome<ClaimAnswer> claim_release(const ClaimReleaseArgs& args, const Call& call) {
  claims::Engine* engine = TRY(claims_for(args, call));
  return claim_outcome(engine->release(args.claim_id, args.disposition), call);
}

Outcome<ClaimStatus> claim_status(const ClaimStatusArgs& args, const Call& call) {
  claims::Engine* engine = TRY(claims_for(args, call));
  return ClaimStatus(call.engines.workspace, TRY(engine->status()), args.claim_id, args.skip);
}

Outcome<ClaimReset> claim_reset(const InCheckout& args, const Call& call) {
  claims::Engine* engine = TRY(claims_for(args, call));
  return ClaimReset(TRY(engine->reset()));
}

Outcome<JournalMaintenance> claim_maintain_journal(const ClaimJournalArgs& args, const Call& call) {
  claims::Engine* engine = TRY(claims_for(args, call));
  return JournalMaintenance(TRY(claims::archive_old_days(engine->registry(), args.hot_days)));
}

Outcome<ContentionReport> claim_report(const ClaimReportArgs& args, const Call& call) {
  claims::Engine* engine = TRY(claims_for(args, call));
  return ContentionReport(TRY(claims::report_contention(engine->registry(), args.since)));
}

template <class Args>
Declaration<Args>& with_scope(Declaration<Args>& tool) {
  using claims::WantedScope;
  return tool.arg("files", &WantedScope::files, "Files, which need not exist yet. No globs")
      .arg("trees", &WantedScope::trees, "Folders, with all that they hold")
      .arg("resources", &WantedScope::resources,
           "Names of anything else that only one may use, such as port:3000")
      .arg("all_files", &WantedScope::all_files, "Every file of the workspace")
      .arg("work_item_id", &WantedScope::work_item_id, "A ticket or backlog item. It holds no file");
}

std::vector<Tool> claim_acquire_tools() {
  using Args = ClaimAcquireArgs;
  const Rules seconds{.min = 1, .max = claims::max_claim_seconds};
  Declaration<Args> tool(
      {.name = "claim_acquire",
       .title = "Acquire a claim",
       .description =
           "Take files, folders or resources for one task, all of them or none. Until you release them, "
           "apply_patch refuses those paths without this claim_id, in every worktree. Check `outcome`: "
           "CLAIM_SCOPE_CONFLICT_WAIT_REQUIRED names the holder and the overlap, and claims nothing."});
  tool.arg("claim_id", &Args::claim_id, "A name that you choose, unique among live claims",
           {.required = true})
      .arg("agent", &Args::agent, "Who you are", {.required = true})
      .arg("task", &Args::task, "What the claim is for", {.required = true})
      .arg("root_task_id", &Args::root_task_id, "The larger task that this belongs to")
      .arg("parent_claim_id", &Args::parent_claim_id, "A live claim that hands over a part of its scope");
  with_scope(tool)
      .arg("isolate", &Args::isolate, "Also get a Git worktree of your own, under .worktrees/")
      .arg("branch", &Args::branch, "With isolate: its branch, new or existing. Default: cordon/<claim_id>")
      .arg("base", &Args::base, "With isolate: where a new branch starts. Default: HEAD")
      .arg("expected_duration_seconds", &Args::expected_duration_seconds,
           "Without a heartbeat for this long, the claim is marked stale. Default: 1800", seconds)
      .arg("hard_stop_seconds", &Args::hard_stop_seconds,
           "When the claim ends by itself. Default: 14400, or twice the expected duration if that is more",
           seconds);
  return {in_checkout(tool).handle(claim_acquire)};
}

std::vector<Tool> claim_holder_tools() {
  const Rules required{.required = true};
  Declaration<ClaimScopeArgs> extend(
      {.name = "claim_extend",
       .title = "Extend a claim",
       .description = "Add to a claim's scope. On a conflict it stays as it was.",
       .annotations = {.idempotent = true}});
  with_scope(extend.arg("claim_id", &ClaimArgs::claim_id, "", required));

  Declaration<ClaimDeadlineArgs> deadline({.name = "claim_extend_deadline",
                                           .title = "Extend a claim's deadline",
                                           .description = "Move a live claim's hard stop to a later time."});
  deadline.arg("claim_id", &ClaimArgs::claim_id, "", required)
      .arg("hard_stop_seconds", &ClaimDeadlineArgs::hard_stop_seconds, "From now",
           {.required = true, .min = 1, .max = claims::max_claim_seconds})
      .arg("reason", &ClaimDeadlineArgs::reason, "For the journal", required);

  Declaration<ClaimArgs> heartbeat(
      {.name = "claim_heartbeat",
       .title = "Keep a claim fresh",
       .description =
           "Say that you are still at work, so that the claim is not marked stale. Its hard stop stays."});
  heartbeat.arg("claim_id", &ClaimArgs::claim_id, "", required);

  Declaration<ClaimReleaseArgs> release(
      {.name = "claim_release",
       .title = "Release a claim",
       .description = "End a claim. Its worktree is removed, ignored files included, unless it has "
                      "unsaved work, so commit first. A branch with commits stays, to be merged.",
       .annotations = {.destructive = true, .idempotent = true}});
  release.arg("claim_id", &ClaimArgs::claim_id, "", required)
      .arg("disposition", &ClaimReleaseArgs::disposition, "For the journal",
           {.choices = {claims::dispositions.begin(), claims::dispositions.end()}});

  return {in_checkout(extend).handle(claim_extend), in_checkout(deadline).handle(claim_extend_deadline),
          in_checkout(heartbeat).handle(claim_heartbeat), in_checkout(release).handle(claim_release)};
}

std::vector<Tool> claim_registry_tools() {
  Declaration<ClaimStatusArgs> status({.name = "claim_status",
                                       .title = "List claims",
                                       .description = "List the repository's live claims, with stale ones "
                                                      "marked, and the worktrees kept from ended ones.",
                                       .annotations = reads_only});
  status.arg("claim_id", &ClaimArgs::claim_id, "Only this claim, with its whole scope")
      .arg("skip", &ClaimStatusArgs::skip, "From next_action");

  Declaration<InCheckout> reset({.name = "claim_reset",
                                 .title = "End all claims",
                                 .description = "End every agent's claims. Only for when no other "
                                                "agent is at work. The journal and worktrees stay.",
                                 .annotations = {.destructive = true, .idempotent = true}});

  Declaration<ClaimJournalArgs> maintain(
      {.name = "claim_maintain_journal",
       .title = "Archive the claim journal",
       .description = "Compress the journal's older days into archives, which claim_report still reads.",
       .annotations = {.idempotent = true}});
  maintain.arg("hot_days", &ClaimJournalArgs::hot_days, "How many UTC days before today to leave as they are",
               {.max = claims::max_hot_days});

  Declaration<ClaimReportArgs> report(
      {.name = "claim_report",
       .title = "Report contention",
       .description =
           "Count conflicts, waits and hold times, and list the most contested paths and resources.",
       .annotations = reads_only});
  report.arg("since", &ClaimReportArgs::since,
             "An age such as 12h or 7d, a date, or an RFC 3339 time. Default: all");

  return {in_checkout(status).handle(claim_status), in_checkout(reset).handle(claim_reset),
          in_checkout(maintain).handle(claim_maintain_journal), in_checkout(report).handle(claim_report)};
}

}  // namespace

std::vector<Tool> claim_tools() {
  return join_groups({claim_acquire_tools, claim_holder_tools, claim_registry_tools});
}

}  // namespace cordon::tools
