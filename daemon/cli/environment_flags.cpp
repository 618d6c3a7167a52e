#include <memory>

#include "base/text.h"
#include "cli/environment_commands.h"
#include "cli/subcommand.h"
#include "setup/clients/clients.h"
#include "setup/clients/revisions.h"

namespace cordon::cli {
namespace {

struct EnvironmentFlags : setup::Options, InstallCommand {
  /// A rule, a folder or a skill's name.
  std::string operand;
  int64_t rule_id = 0;
  bool is_private = false;
  bool project = false;
};

/// Declares subcommands that share one set of values.
class EnvironmentDeclarer {
 public:
  using Run = std::function<Result<int>(const EnvironmentCall&, const EnvironmentFlags&)>;
  using Verb = Result<std::string> (*)(setup::Desk&, const EnvironmentFlags&, const std::string& workspace);

  explicit EnvironmentDeclarer(Invocation& invocation) : invocation_(invocation) {}

  EnvironmentFlags& flags() { return *flags_; }

  CLI::App& reading(CLI::App& parent, const char* name, const char* description, const char* example,
                    Run run) {
    CLI::App& app =
        add_subcommand(parent, invocation_, name, description, example, settings::Scope::workspace, nullptr);
    app.callback([&invocation = invocation_, flags = flags_, run = std::move(run)] {
      invocation.plain_action = [&invocation, flags, run] {
        return run({invocation.flags, *flags, invocation.json}, *flags);
      };
    });
    add_json_flag(app, invocation_);
    return app;
  }

  CLI::App& writing(CLI::App& parent, const char* name, const char* description, const char* example,
                    Run run) {
    CLI::App& app = reading(parent, name, description, example, std::move(run));
    app.add_flag("--dry-run", flags_->dry_run, "Show the diff, and change nothing");
    app.add_flag("--replace-edited", flags_->replace_edited,
                 "Overwrite or remove Cordon's part of a file here even if it was edited by hand");
    return app;
  }

  CLI::App& revising(CLI::App& parent, const char* name, const char* description, const char* example,
                     Verb verb) {
    return writing(parent, name, description, example,
                   [verb](const EnvironmentCall& call, const EnvironmentFlags& given) {
                     return run_in_registered(call, [&](setup::Desk& desk, const std::string& workspace) {
                       return verb(desk, given, workspace);
                     });
                   });
  }

 private:
  Invocation& invocation_;
  std::shared_ptr<EnvironmentFlags> flags_ = std::make_shared<EnvironmentFlags>();
};

void add_install(CLI::App& app, EnvironmentDeclarer& declare) {
  CLI::App& install = declare.writing(
      app, "install", "Register Cordon in an agent client's configuration",
      "cordon install claude-code\n  cordon install codex --user --hooks --dry-run", run_install);
  install.add_flag("--hooks", declare.flags().hooks,
                   "Also have the client run `cordon env context` when it starts");
  CLI::App& uninstall =
      declare.writing(app, "uninstall", "Take Cordon out of an agent client's configuration",
                      "cordon uninstall claude-code", run_uninstall);
  const std::vector<std::string> names = setup::client_names();
  for (CLI::App* each : {&install, &uninstall}) {
    each->add_option("CLIENT", declare.flags().client, join(names, ", "))
        ->type_name("")
        ->required()
        ->check(one_of(names));
    each->add_flag("--user", declare.flags().user,
                   "Your own configuration, for all projects, and not this project's");
  }
}

void add_revising_verbs(CLI::App& env, EnvironmentDeclarer& declare) {
  using setup::Desk;
  EnvironmentFlags& flags = declare.flags();
  const auto operand = [&](CLI::App& app, const char* name, const char* help) -> CLI::App& {
    app.add_option(name, flags.operand, help)->type_name("")->required();
    return app;
  };
  const char* only_here = "Only for this workspace, and not for every registered one";
  operand(declare.revising(env, "remember", "Add a rule",
                           "cordon env remember 'Run the linter before you finish'",
                           [](Desk& desk, const EnvironmentFlags& given, const std::string& workspace) {
                             return setup::remember(desk, given.operand, given.project ? workspace : "");
                           }),
          "TEXT", "The rule, in Markdown")
      .add_flag("--project", flags.project, only_here);
  declare
      .writing(env, "forget", "Remove a rule", "cordon env forget 3",
               [](const EnvironmentCall& call, const EnvironmentFlags& given) {
                 return run_anywhere(call, [&](Desk& desk) { return setup::forget(desk, given.rule_id); });
               })
      .add_option("ID", flags.rule_id, "As `cordon env status` shows it")
      ->type_name("")
      ->required();
  operand(declare.revising(env, "add-skill", "Add a skill, or update the one of that name",
                           "cordon env add-skill ~/skills/release-notes",
                           [](Desk& desk, const EnvironmentFlags& given, const std::string& workspace) {
                             return setup::add_skill(desk, given.operand, given.project ? workspace : "");
                           }),
          "DIR", "The folder with its SKILL.md")
      .add_flag("--project", flags.project, only_here);
  operand(declare.revising(env, "remove-skill", "Remove a skill, and its copies that were not edited",
                           "cordon env remove-skill release-notes",
                           [](Desk& desk, const EnvironmentFlags& given, const std::string& workspace) {
                             return setup::remove_skill(desk, given.operand, workspace);
                           }),
          "NAME", "As `cordon env status` shows it");
  declare.revising(env, "deinit", "Unregister this workspace, and take back what was published to it",
                   "cordon env deinit",
                   [](Desk& desk, const EnvironmentFlags& /*given*/, const std::string& workspace) {
                     return setup::unregister_workspace(desk, workspace);
                   });
}

}  // namespace

void add_environment_subcommands(CLI::App& app, Invocation& invocation) {
  EnvironmentDeclarer declare(invocation);
  add_install(app, declare);
  CLI::App& env =
      *app.add_subcommand("env", "Keep your rules and skills in one record, and publish them to every agent");
  env.require_subcommand(1)->footer(
      "Example:\n  cordon env init\n  cordon env remember 'Run the linter before you finish'");
  add_setting_flags(env, invocation, settings::Scope::workspace);
  using Call = const EnvironmentCall&;
  using Given = const EnvironmentFlags&;
  declare
      .writing(env, "init", "Register this workspace", "cordon env init --private",
               [](Call call, Given given) { return run_env_init(call, given.is_private); })
      .add_flag("--private", declare.flags().is_private,
                "Publish to no file in it, and take back what is there. Agents get your rules through MCP "
                "and the hook");
  add_revising_verbs(env, declare);
  declare.writing(env, "sync", "Publish again, and drop the workspaces that are gone", "cordon env sync",
                  [](Call call, Given /*given*/) { return run_anywhere(call, setup::sync); });
  declare.writing(env, "undo", "Take back the last revision, unless a later edit conflicts",
                  "cordon env undo",
                  [](Call call, Given /*given*/) { return run_anywhere(call, setup::undo); });
  declare.reading(env, "status", "Show the clients, rules and skills, and what is not published",
                  "cordon env status", [](Call call, Given /*given*/) { return run_env_status(call); });
  declare
      .reading(env, "context", "Print the guidance for this workspace", "cordon env context",
               [](Call call, Given given) { return run_env_context(call, given.client); })
      .add_option("--hook", declare.flags().client, "As this client's start-up hook must, and never fail")
      ->type_name("CLIENT")
      ->check(one_of(setup::client_names()));
}

}  // namespace cordon::cli
