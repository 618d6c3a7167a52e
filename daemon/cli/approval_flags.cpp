#include <array>
#include <memory>

#include "cli/explain_command.h"
#include "cli/permissions_command.h"
#include "cli/subcommand.h"
#include "cli/watch_command.h"

namespace cordon::cli {
namespace {

void add_watch(CLI::App& parent, Invocation& invocation) {
  add_subcommand(parent, invocation, "watch", "Answer requests on this terminal as they come",
                 "cordon permissions watch", settings::Scope::workspace,
                 [](const server::Setup& setup) -> Result<int> {
                   TRY(watch_permissions(setup.workspace));
                   return 0;
                 });
}

void add_explain(CLI::App& app, Invocation& invocation) {
  const auto command = std::make_shared<ExplainCommand>();
  const auto action = [command, &invocation](const server::Setup& setup) -> Result<int> {
    command->json = invocation.json;
    TRY(run_explain(setup, *command));
    return 0;
  };
  CLI::App& explain =
      add_subcommand(app, invocation, "explain", "Say what the policy makes of a command line, and why",
                     "cordon explain 'rm -rf build && curl example.com'", settings::Scope::sandbox, action);
  add_json_flag(explain, invocation);
  explain.add_option("--workdir", command->workdir, "Where in the workspace it would run")->type_name("DIR");
  explain.add_option("CMD", command->line, "The whole line, quoted as one argument")
      ->type_name("")
      ->required();
}

}  // namespace

void add_permission_subcommands(CLI::App& app, Invocation& invocation) {
  using Verb = PermissionsCommand::Action;
  struct Entry {
    Verb verb;
    const char* name;
    const char* description;
  };
  constexpr std::array<Entry, 4> entries{{{Verb::list, "list", "Show pending requests and live grants"},
                                          {Verb::approve, "approve", "Grant a pending request"},
                                          {Verb::deny, "deny", "Refuse a pending request"},
                                          {Verb::revoke, "revoke", "End a grant before its time"}}};

  CLI::App& parent = *app.add_subcommand("permissions", "Answer an agent's requests for permissions");
  parent.require_subcommand(1)->footer("Example:\n  cordon permissions list");
  add_setting_flags(parent, invocation, settings::Scope::workspace);
  for (const Entry& entry : entries) {
    const auto command = std::make_shared<PermissionsCommand>(PermissionsCommand{.action = entry.verb});
    const auto action = [command, &invocation](const server::Setup& setup) -> Result<int> {
      command->json = invocation.json;
      TRY(run_permissions(setup.workspace, *command));
      return 0;
    };
    const bool takes_id = entry.verb != Verb::list;
    const std::string example = fmt::format("cordon permissions {}{}", entry.name, takes_id ? " ID" : "");
    CLI::App& verb = add_subcommand(parent, invocation, entry.name, entry.description, example,
                                    settings::Scope::workspace, action);
    add_json_flag(verb, invocation);
    if (entry.verb == Verb::approve)
      verb.add_flag("--writable", command->writable, "Let commands write the granted path");
    if (takes_id)
      verb.add_option("ID", command->id, "As `cordon permissions list` shows it")->type_name("")->required();
  }
  add_watch(parent, invocation);
  add_explain(app, invocation);
}

}  // namespace cordon::cli
