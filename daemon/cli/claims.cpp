// `cordon claims`: the claim tools, from a terminal or a script.

#include <memory>

#include "base/io.h"
#include "base/text.h"
#include "cli/in_sandbox.h"
#include "cli/json_output.h"
#include "cli/lazy_git.h"
#include "cli/subcommand.h"
#include "tools/ops/claim_results.h"

namespace cordon::cli {
namespace {

/// What every verb's flags fill in.
struct ClaimFlags {
  claims::Acquisition claim;
  std::string reason;
  std::string disposition = "done";
  std::string since;
  int64_t hot_days = claims::default_hot_days;
};

/// Inside the sandbox the home folder is not the user's, so claims would go to a registry that nobody else
/// reads.
Result<int> refuse_claims_in_sandbox(bool json) {
  constexpr std::string_view outcome = "REGISTRY_OUT_OF_REACH";
  constexpr std::string_view reason =
      "A command that Cordon runs cannot reach the claims. "
      "Use the claim tools of `cordon --toolset ops`, or run this in a terminal.";
  TRY(print_out(
      {.fields = {{"outcome", outcome}, {"reason", reason}}, .text = fmt::format("{}: {}", outcome, reason)},
      json));
  return tools::exit_status_of(claims::Outcome::isolated_checkout_setup_required);
}

/// One run of `cordon claims`.
class ClaimRun {
 public:
  ClaimRun(const server::Setup& setup, bool json)
      : setup_(setup), json_(json), engine_(setup.workspace, lazy_git(setup)) {}

  claims::Engine& engine() { return engine_; }
  const workspace::Workspace& workspace() const { return setup_.workspace; }

  Result<int> print(tools::AnyResult result) const {
    TRY(print_outcome(std::move(result), json_));
    return 0;
  }

  Result<int> print(const Result<claims::Answer>& answer) const {
    if (!answer) return std::unexpected(answer.error());
    TRY(print(tools::ClaimAnswer(workspace(), *answer)));
    return tools::exit_status_of(answer->outcome);
  }

 private:
  const server::Setup& setup_;
  bool json_;
  claims::Engine engine_;
};

struct ClaimVerbs {
  using Run = Result<int> (*)(ClaimRun&, const ClaimFlags&);

  CLI::App& parent;
  Invocation& invocation;
  std::shared_ptr<ClaimFlags> flags = std::make_shared<ClaimFlags>();

  CLI::App& add(const char* name, const char* description, const char* example, Run run,
                settings::Scope widest = settings::Scope::workspace) const {
    const auto action = [given = flags, run, &json = invocation.json](const server::Setup& setup) {
      ClaimRun claim_run(setup, json);
      return run(claim_run, *given);
    };
    CLI::App& verb = add_subcommand(parent, invocation, name, description, example, widest, action);
    add_json_flag(verb, invocation);
    return verb;
  }

  CLI::Option* add_id(CLI::App& verb) const {
    return verb.add_option("ID,--claim-id", flags->claim.claim_id, "The claim's name")->type_name("ID");
  }
};

/// By a callback, since CLI11 would read a name such as "[id]" as a list.
void add_repeated_option(CLI::App& verb, const char* name, std::vector<std::string>& values, const char* type,
                         const char* help) {
  const auto store = [&values](const CLI::results_t& given) {
    values = given;
    return true;
  };
  verb.add_option(name, CLI::callback_t(store), help)
      ->type_name(type)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void add_scope_options(CLI::App& verb, claims::WantedScope& scope) {
  add_repeated_option(verb, "--file", scope.files, "FILE", "A file, from the workspace; may repeat");
  add_repeated_option(verb, "--tree", scope.trees, "DIR", "A folder with all that it holds; may repeat");
  add_repeated_option(verb, "--resource", scope.resources, "NAME",
                      "Anything else, such as port:3000; may repeat");
  verb.add_flag("--all-files", scope.all_files, "Every file of the workspace");
  verb.add_option("--work-item-id", scope.work_item_id, "A ticket or backlog item")->type_name("ID");
}

CLI::Option* add_seconds_option(CLI::App& verb, const char* name, std::optional<int64_t>& seconds,
                                const char* help) {
  const auto store = [&seconds](const CLI::results_t& given) {
    seconds = parse_integer<int64_t>(given.back());
    return seconds.has_value();
  };
  return verb.add_option(name, CLI::callback_t(store), help)->type_name("N");
}

void add_claim_acquire(const ClaimVerbs& verbs) {
  claims::Acquisition& claim = verbs.flags->claim;
  CLI::App& verb = verbs.add(
      "acquire", "Take files, folders or resources for one task",
      "cordon claims acquire fix-7 --agent ann --task 'Fix the parser' --tree src/parser --isolate",
      [](ClaimRun& run, const ClaimFlags& flags) { return run.print(run.engine().acquire(flags.claim)); },
      settings::Scope::sandbox);
  verbs.add_id(verb)->required();
  verb.add_option("--agent", claim.agent, "Who takes it")->type_name("NAME")->required();
  verb.add_option("--task", claim.task, "What it is for")->type_name("TEXT")->required();
  verb.add_option("--root-task-id", claim.root_task_id, "The larger task")->type_name("ID");
  verb.add_option("--parent-claim-id", claim.parent_claim_id, "The claim that hands over a part of its scope")
      ->type_name("ID");
  add_scope_options(verb, claim.scope);
  verb.add_flag("--isolate", claim.isolate, "Also make a Git worktree under .worktrees/");
  verb.add_option("--branch", claim.branch, "Its branch (default: cordon/ID)")->type_name("NAME");
  verb.add_option("--base", claim.base, "Where a new branch starts (default: HEAD)")->type_name("REV");
  add_seconds_option(verb, "--expected-duration-seconds", claim.expected_duration_seconds,
                     "Stale after this long without a heartbeat (default 1800)");
  add_seconds_option(verb, "--hard-stop-seconds", claim.hard_stop_seconds,
                     "Ends by itself then (default 14400)");
}

void add_claim_holder_verbs(const ClaimVerbs& verbs) {
  ClaimFlags& given = *verbs.flags;
  CLI::App& extend =
      verbs.add("extend", "Add to a claim's scope", "cordon claims extend fix-7 --file README.md",
                [](ClaimRun& run, const ClaimFlags& flags) {
                  return run.print(run.engine().extend(flags.claim.claim_id, flags.claim.scope));
                });
  verbs.add_id(extend)->required();
  add_scope_options(extend, given.claim.scope);

  CLI::App& deadline =
      verbs.add("extend-deadline", "Move a claim's hard stop to a later time",
                "cordon claims extend-deadline fix-7 --hard-stop-seconds 28800 --reason 'The tests are slow'",
                [](ClaimRun& run, const ClaimFlags& flags) {
                  const int64_t seconds = flags.claim.hard_stop_seconds.value_or(0);
                  return run.print(run.engine().extend_deadline(flags.claim.claim_id, seconds, flags.reason));
                });
  verbs.add_id(deadline)->required();
  add_seconds_option(deadline, "--hard-stop-seconds", given.claim.hard_stop_seconds, "From now")->required();
  deadline.add_option("--reason", given.reason, "For the journal")->type_name("TEXT")->required();

  CLI::App& heartbeat =
      verbs.add("heartbeat", "Keep a claim from being marked stale", "cordon claims heartbeat fix-7",
                [](ClaimRun& run, const ClaimFlags& flags) {
                  return run.print(run.engine().heartbeat(flags.claim.claim_id));
                });
  verbs.add_id(heartbeat)->required();

  CLI::App& release = verbs.add(
      "release", "End a claim, and remove its worktree unless work would be lost",
      "cordon claims release fix-7 --disposition handoff",
      [](ClaimRun& run, const ClaimFlags& flags) {
        return run.print(run.engine().release(flags.claim.claim_id, flags.disposition));
      },
      settings::Scope::sandbox);
  verbs.add_id(release)->required();
  release.add_option("--disposition", given.disposition, "done (the default), blocked or handoff")
      ->type_name("HOW")
      ->check(one_of({claims::dispositions.begin(), claims::dispositions.end()}));
}

void add_claim_registry_verbs(const ClaimVerbs& verbs) {
  verbs.add_id(
      verbs.add("status", "Show the live claims and the kept worktrees", "cordon claims status --json",
                [](ClaimRun& run, const ClaimFlags& flags) -> Result<int> {
                  const claims::Status status = TRY(run.engine().status());
                  return run.print(tools::ClaimStatus(run.workspace(), status, flags.claim.claim_id));
                }));
  verbs.add("reset", "End every claim. The journal and the worktrees stay", "cordon claims reset",
            [](ClaimRun& run, const ClaimFlags& /*flags*/) -> Result<int> {
              return run.print(tools::ClaimReset(TRY(run.engine().reset())));
            });
  verbs
      .add("maintain-journal", "Compress the journal's older days into archives",
           "cordon claims maintain-journal --hot-days 2",
           [](ClaimRun& run, const ClaimFlags& flags) -> Result<int> {
             return run.print(tools::JournalMaintenance(
                 TRY(claims::archive_old_days(run.engine().registry(), flags.hot_days))));
           })
      .add_option("--hot-days", verbs.flags->hot_days, "How many days before today to leave (default 7)")
      ->type_name("N")
      ->check(CLI::Range(int64_t{0}, claims::max_hot_days).description(""));
  verbs
      .add("report", "Show conflicts, waits, hold times and the most contested paths",
           "cordon claims report --since 7d",
           [](ClaimRun& run, const ClaimFlags& flags) -> Result<int> {
             return run.print(tools::ContentionReport(
                 TRY(claims::report_contention(run.engine().registry(), flags.since))));
           })
      .add_option("--since", verbs.flags->since, "An age such as 12h, a date or a time (default: all)")
      ->type_name("WHEN");
}

}  // namespace

void add_claim_subcommands(CLI::App& app, Invocation& invocation) {
  CLI::App& parent = *app.add_subcommand(
      "claims", "Share a repository among agents. Exit status 3 is a conflict, and 4 means set-up is needed");
  parent.require_subcommand(1)->footer(
      "Example:\n  cordon claims acquire fix-7 --agent ann --task 'Fix the parser' --file src/parser.c");
  add_setting_flags(parent, invocation, settings::Scope::workspace);
  if (is_in_sandbox()) {
    parent.callback([&invocation] {
      invocation.plain_action = [&invocation] { return refuse_claims_in_sandbox(invocation.json); };
    });
  }
  const ClaimVerbs verbs{parent, invocation};
  add_claim_acquire(verbs);
  add_claim_holder_verbs(verbs);
  add_claim_registry_verbs(verbs);
}

}  // namespace cordon::cli
