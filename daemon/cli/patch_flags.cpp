#include <memory>

#include "cli/patch_commands.h"
#include "cli/subcommand.h"

namespace cordon::cli {
namespace {

template <class Command>
CLI::App& add_engine_command(CLI::App& parent, Invocation& invocation, const std::string& name,
                             const std::string& description, const std::string& example,
                             const std::shared_ptr<Command>& command,
                             Result<int> (*run)(const workspace::Workspace&, const Command&, bool)) {
  const auto action = [command, run, &invocation](const server::Setup& setup) {
    return run(setup.workspace, *command, invocation.json);
  };
  CLI::App& app =
      add_subcommand(parent, invocation, name, description, example, settings::Scope::workspace, action);
  add_json_flag(app, invocation);
  return app;
}

void add_claim_option(CLI::App& app, std::string& claim_id) {
  app.add_option("--claim,--claim-id", claim_id, "The claim that holds the files")
      ->type_name("ID")
      ->envname("CORDON_CLAIM_ID");
}

void add_patch(CLI::App& parent, Invocation& invocation) {
  const auto command = std::make_shared<PatchCommand>();
  CLI::App& app = add_engine_command(
      parent, invocation, "patch", "Apply a patch or a unified diff: all of it, or none",
      "cordon patch fix.diff\n  git diff main topic | cordon patch --dry-run", command, run_patch);
  app.add_option("FILE", command->file, "The patch; stdin if left out or -")->type_name("");
  app.add_flag("--dry-run", command->dry_run, "Check without writing");
  const auto expect = [command](const CLI::results_t& values) {
    for (const std::string& value : values) {
      const size_t sign = value.rfind('=');
      if (sign == std::string::npos) throw CLI::ValidationError("--expected-sha256", "give PATH=HASH");
      command->expected_sha256[value.substr(0, sign)] = value.substr(sign + 1);
    }
    return true;
  };
  app.add_option("--expected-sha256", CLI::callback_t(expect),
                 "Refuse unless the file has this hash; lets the patch replace it")
      ->type_name("PATH=HASH")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  app.add_option("--idempotency-key", command->idempotency_key, "Apply only once for this key")
      ->type_name("KEY");
  add_claim_option(app, command->claim_id);
}

void add_history(CLI::App& parent, Invocation& invocation) {
  const auto command = std::make_shared<HistoryCommand>();
  CLI::App& app = add_engine_command(parent, invocation, "history", "Show the latest patches and their diffs",
                                     "cordon history --brief\n  cordon history 12", command, run_history);
  app.add_option("ID", command->id, "Show only this patch")->type_name("");
  app.add_option("-n,--count", command->count, "How many to show (default 10)")
      ->type_name("N")
      ->check(CLI::Range(1, 1'000'000).description(""));
  app.add_flag("--brief", command->brief, "List the files without their diffs");
  app.add_option("--color", command->color, "auto (the default), always or never")
      ->type_name("WHEN")
      ->check(one_of({"auto", "always", "never"}));
}

void add_undo(CLI::App& parent, Invocation& invocation) {
  const auto command = std::make_shared<UndoCommand>();
  CLI::App& app =
      add_engine_command(parent, invocation, "undo", "Take back a patch, unless later edits conflict",
                         "cordon undo\n  cordon undo 12", command, run_undo);
  app.add_option("ID", command->id, "As `cordon history` shows it; the latest if left out")->type_name("");
  app.add_flag("--dry-run", command->dry_run, "Check without writing");
  add_claim_option(app, command->claim_id);
}

}  // namespace

void add_patch_subcommands(CLI::App& app, Invocation& invocation) {
  add_patch(app, invocation);
  add_history(app, invocation);
  add_undo(app, invocation);
}

}  // namespace cordon::cli
