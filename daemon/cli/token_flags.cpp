#include <memory>

#include "cli/subcommand.h"
#include "cli/token_commands.h"

namespace cordon::cli {

void add_token_subcommands(CLI::App& app, Invocation& invocation) {
  CLI::App& parent = *app.add_subcommand(
      "token", "Manage the bearer tokens and OAuth grants of this workspace's HTTP endpoint");
  parent.require_subcommand(1)->footer("Example:\n  cordon token create laptop");
  add_setting_flags(parent, invocation, settings::Scope::workspace);

  const auto arguments = std::make_shared<TokenArguments>();
  const auto add_verb = [&](const char* name, const char* description, const char* example,
                            decltype(&create_token) run) -> CLI::App& {
    const auto action = [arguments, run, &invocation](const server::Setup& setup) -> Result<int> {
      arguments->json = invocation.json;
      TRY(run(setup, *arguments));
      return 0;
    };
    CLI::App& verb =
        add_subcommand(parent, invocation, name, description, example, settings::Scope::workspace, action);
    add_json_flag(verb, invocation);
    return verb;
  };

  CLI::App& create = add_verb("create", "Make a token and show it, once. From then on HTTP clients need one",
                              "cordon token create laptop --expires-in 30d", create_token);
  create.add_option("NAME", arguments->name, "Who or what will use it")->type_name("")->required();
  const auto store_lifetime = [arguments](const CLI::results_t& values) {
    arguments->expires_in = values.back();
    return true;
  };
  create
      .add_option("--expires-in", CLI::callback_t(store_lifetime), "Such as 12h, 30d or 1y (default: never)")
      ->type_name("TIME");
  create.add_flag("--replace", arguments->replace, "Revoke an active token of the same name");

  add_verb("list", "Show the active tokens and OAuth grants", "cordon token list --json", list_tokens)
      .add_flag("--all", arguments->all, "Expired and revoked ones too");

  add_verb("revoke", "End a token or an OAuth grant, its pending calls and its running commands",
           "cordon token revoke laptop", revoke_token)
      .add_option("NAME", arguments->name, "As `cordon token list` shows it")
      ->type_name("")
      ->required();
}

}  // namespace cordon::cli
