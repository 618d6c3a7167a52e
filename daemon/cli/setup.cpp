// `cordon install`, `uninstall` and `env`: connecting clients, and publishing guidance to them.

#include "server/setup.h"

#include <cstdlib>
#include <functional>
#include <memory>
#include <string>

#include "base/clock.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/json_output.h"
#include "cli/subcommand.h"
#include "history/commit/diff.h"
#include "sandbox/proxy/credentials.h"
#include "settings/config_file.h"
#include "settings/load.h"
#include "settings/user.h"
#include "setup/clients/clients.h"
#include "setup/clients/install.h"
#include "setup/clients/server_entry.h"
#include "setup/edit/session.h"
#include "setup/guidance/publish.h"
#include "setup/guidance/revisions.h"

namespace cordon::cli {
namespace {

struct EnvironmentCall {
  const settings::Values& flags;
  setup::Options options;
  bool json = false;
};

struct InstallCommand {
  std::string client;
  bool user = false;
  bool hooks = false;
  bool keeps_client_tools = false;
};

/// Runs a verb in the registered workspace, which it gets.
using WorkspaceVerb = std::function<Result<std::string>(setup::EditSession&, const std::string& workspace)>;

using setup::EditSession;

std::string printable_lines(std::string_view text) {
  std::vector<std::string> lines;
  std::ranges::transform(split(text, '\n'), std::back_inserter(lines), history::printable_line);
  return join(lines, "\n");
}

/// Adds what a commit changes. Files in `workspace` are named from there.
void add_changes(setup::Committed done, const std::string& workspace, bool with_diff, Printout& result) {
  boost::json::array& files = result.fields["files"].emplace_array();
  std::string& text = result.text;
  std::string diff;
  for (history::Change& change : done.changes) {
    const history::Operation operation = !change.after   ? history::Operation::remove
                                         : change.before ? history::Operation::update
                                                         : history::Operation::add;
    files.push_back(
        boost::json::object{{"path", change.path}, {"operation", history::operation_name(operation)}});
    const std::string base = !workspace.empty() && is_within(change.path, workspace) ? workspace : "/";
    const std::string name(relative_to(change.path, base));
    text += "\n  " + history::file_label({.operation = operation, .path = base == "/" ? change.path : name});
    if (with_diff) diff += history::file_diff(name, change.before, name, change.after);
  }
  if (with_diff) result.fields["diff"] = diff;
  if (!diff.empty()) text += "\n\n" + printable_lines(diff.substr(0, diff.size() - 1));
  std::ranges::transform(done.warnings, std::back_inserter(result.warnings), visible);
}

/// `fields` are further ones for --json, which `verb` may fill in.
Result<int> transact(const EnvironmentCall& call, const workspace::UserFolders& user,
                     const std::string& workspace,
                     const std::function<Result<std::string>(EditSession&)>& verb,
                     const boost::json::object& fields = {}) {
  EditSession session = TRY(EditSession::open(user, call.options, workspace));
  const std::string summary = TRY(verb(session));
  // The first line says what was done, and the others what to do next.
  const size_t end = std::min(summary.find('\n'), summary.size());
  Printout result{
      .fields = {{"summary", summary.substr(0, end)}, {"dry_run", call.options.dry_run}},
      .text = call.options.dry_run ? "A dry run, so nothing was changed." : visible(summary.substr(0, end))};
  result.fields.insert(fields.begin(), fields.end());
  add_changes(TRY(session.commit()), workspace, call.options.dry_run, result);
  if (!call.options.dry_run) result.text += printable_lines(summary.substr(end));
  TRY(print_out(std::move(result), call.json));
  return 0;
}

/// Empty if the folder is itself the top of a repository, or is in none below the home folder.
std::string repository_above(const std::string& folder, const std::string& home) {
  for (std::string path = folder; path.size() > 1 && path != home; path = std::string(parent_path(path))) {
    if (path_exists(path + "/.git")) return path == folder ? "" : path;
  }
  return "";
}

Result<int> change_client(const EnvironmentCall& call, const InstallCommand& command,
                          const std::function<Result<std::string>(EditSession&, const setup::Target&)>& verb,
                          const boost::json::object& fields = {}) {
  setup::Target target{.client = *setup::find_client(command.client),
                       .program = TRY(setup::own_program(command.user)),
                       .keeps_client_tools = command.keeps_client_tools};
  workspace::UserFolders user = TRY(settings::find_user_folders());
  if (!command.user || call.flags.contains("workspace")) {
    const server::Setup setup = TRY(server::set_up(call.flags));
    user = setup.workspace.user();
    (command.user ? target.workspace : target.scope) = setup.workspace.path();
    target.passed_variables = setup.settings.environment.pass;
  } else if (const auto loaded = settings::load_settings(call.flags, user)) {
    target.passed_variables = loaded->environment.pass;
  }
  for (const proxy::Credential& credential : proxy::read_credentials(proxy::credentials_file(user.config))
                                                 .value_or(std::vector<proxy::Credential>())) {
    if (credential.source.kind == proxy::Source::Kind::env)
      target.passed_variables.push_back(credential.source.value);
  }
  const auto change = [&](EditSession& session) -> Result<std::string> {
    std::string summary = TRY(verb(session, target));
    TRY(setup::publish(session, setup::Conflicts::warn));
    return summary;
  };
  return transact(call, user, target.scope, change, fields);
}

void add_wishes(const setup::Record& record, const std::string& workspace, Printout& result) {
  std::string& text = result.text;
  const auto add = [&](const char* list, const std::string& owner, boost::json::object fields,
                       const std::string& line) {
    boost::json::array& items = result.fields[list].as_array();
    if (!owner.empty() && owner != workspace) return;
    if (items.empty()) text += fmt::format("\n\n{}{}:", to_upper(std::string_view(list, 1)), list + 1);
    const char* scope = owner.empty() ? "user" : "project";
    fields["scope"] = scope;
    text += fmt::format("\n  {:<7}  {}", scope, visible(line));
    items.push_back(std::move(fields));
  };
  for (const char* list : {"clients", "rules", "skills"}) result.fields[list].emplace_array();
  for (const setup::Installation& each : record.installations) {
    const bool hooks = std::ranges::any_of(each.entries, &setup::Entry::is_hook);
    add("clients", each.workspace, {{"name", each.client}, {"hooks", hooks}},
        each.client + (hooks ? ", with its hook" : ""));
  }
  for (const setup::Rule& rule : record.wishes.rules)
    add("rules", rule.workspace, {{"id", rule.id}, {"text", rule.text}},
        fmt::format("{}: {}", rule.id, rule.text));
  for (const setup::Skill& skill : record.wishes.skills)
    add("skills", skill.workspace, {{"name", skill.name}, {"description", skill.description}}, skill.name);
}

Result<int> run_install(const EnvironmentCall& call, const InstallCommand& command) {
  if (call.flags.contains("config")) {
    return fail(
        Code::invalid_argument,
        "A client's entry takes no --config. Put the settings in $XDG_CONFIG_HOME/cordon/config.toml.");
  }
  boost::json::object fields;
  const auto install = [&](EditSession& session, const setup::Target& target) -> Result<std::string> {
    if (const std::string top = repository_above(target.scope, session.user.home); !top.empty())
      session.warnings.push_back(fmt::format("The agent gets only this folder of the repository {}.", top));
    const setup::Installed done = TRY(setup::install(session, target, command.hooks));
    fields["turned_off"] = boost::json::array(done.turned_off.begin(), done.turned_off.end());
    fields["stays_open"] = boost::json::array(done.stays_open.begin(), done.stays_open.end());
    return done.summary;
  };
  return change_client(call, command, install, fields);
}

Result<int> run_uninstall(const EnvironmentCall& call, const InstallCommand& command) {
  return change_client(call, command, setup::uninstall);
}

Result<int> run_env_init(const EnvironmentCall& call, bool is_private) {
  const server::Setup setup = TRY(server::set_up(call.flags));
  return transact(call, setup.workspace.user(), setup.workspace.path(), [&](EditSession& session) {
    return setup::register_workspace(session, setup.workspace, is_private);
  });
}

Result<int> run_in_registered(const EnvironmentCall& call, const WorkspaceVerb& verb) {
  const server::Setup setup = TRY(server::set_up(call.flags));
  return transact(call, setup.workspace.user(), setup.workspace.path(),
                  [&](EditSession& session) -> Result<std::string> {
                    return verb(session, TRY(setup::find_workspace(session.record, setup.workspace.path())));
                  });
}

/// Runs a verb that needs no workspace.
Result<int> run_anywhere(const EnvironmentCall& call,
                         const std::function<Result<std::string>(EditSession&)>& verb) {
  // Set-up makes root become the project's owner. It fails in the home folder, which is fine for these verbs.
  const Result<server::Setup> setup = server::set_up(call.flags);
  if (!setup && call.flags.contains("workspace")) return std::unexpected(setup.error());
  return transact(call, TRY(settings::find_user_folders()), setup ? setup->workspace.path() : "", verb);
}

Result<int> run_env_status(const EnvironmentCall& call) {
  const server::Setup setup = TRY(server::set_up(call.flags));
  EditSession session =
      TRY(EditSession::open(setup.workspace.user(), {.dry_run = true}, setup.workspace.path()));
  const setup::Record& record = session.record;
  const std::string workspace = TRY(setup::find_workspace(record, setup.workspace.path()));
  const bool is_private = record.wishes.workspaces.at(workspace).is_private;
  Printout result{
      .fields = {{"workspace", workspace}, {"private", is_private}},
      .text = fmt::format("{} is registered{}.", visible(workspace), is_private ? ", privately" : "")};
  std::string& text = result.text;
  boost::json::array& all = result.fields["workspaces"].emplace_array();
  for (const auto& [path, registration] : record.wishes.workspaces) {
    all.emplace_back(path);
    if (path != workspace) text += "\nSo is " + visible(path) + ".";
  }
  if (!record.revisions.empty()) {
    const setup::Revision& last = record.revisions.back();
    result.fields["revision"] = boost::json::object{
        {"number", last.number}, {"time", format_time(last.time)}, {"summary", last.summary}};
    text +=
        fmt::format("\nRevision {}, at {}: {}", last.number, format_time(last.time), visible(last.summary));
  }
  add_wishes(record, workspace, result);
  TRY(setup::publish(session, setup::Conflicts::warn));
  setup::Committed pending = TRY(session.commit());
  if (!pending.changes.empty()) text += "\n\n`cordon env sync` would change:";
  add_changes(std::move(pending), workspace, false, result);
  TRY(print_out(std::move(result), call.json));
  return 0;
}

/// `hook` is empty, or the client whose start-up hook this is.
Result<int> run_env_context(const EnvironmentCall& call, const std::string& hook) {
  settings::Values flags = call.flags;
  // Cursor runs the user's own hooks in its own folder.
  if (const char* project = std::getenv("CURSOR_PROJECT_DIR"); project != nullptr && hook == "cursor")
    flags.try_emplace("workspace", 1, project);
  std::string text;
  const auto read = [&]() -> Result<> {
    const server::Setup setup = TRY(server::set_up(flags));
    EditSession session =
        TRY(EditSession::open(setup.workspace.user(), {.dry_run = true}, setup.workspace.path()));
    text = session.record.guidance[TRY(setup::find_workspace(session.record, setup.workspace.path()))];
    return {};
  };
  const Result<> found = read();
  if (!hook.empty()) {
    // A client runs this hook in any folder, so a failure here must not keep the client from starting.
    if (!found && found.error().code != Code::not_found)
      fmt::print(stderr, "cordon: {}\n", visible(found.error().message));
    TRY(print_json(setup::hook_output(*setup::find_client(hook), text)));
    return 0;
  }
  TRY(Result<>(found));
  TRY(call.json ? print_out({.fields = {{"context", text}}}, true)
                : write_all(STDOUT_FILENO, printable_lines(text)));
  return 0;
}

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
  using Verb = Result<std::string> (*)(setup::EditSession&, const EnvironmentFlags&,
                                       const std::string& workspace);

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
                     return run_in_registered(call,
                                              [&](setup::EditSession& session, const std::string& workspace) {
                                                return verb(session, given, workspace);
                                              });
                   });
  }

 private:
  Invocation& invocation_;
  std::shared_ptr<EnvironmentFlags> flags_ = std::make_shared<EnvironmentFlags>();
};

void add_install(CLI::App& app, EnvironmentDeclarer& declare) {
  CLI::App& install = declare.writing(
      app, "install", "Connect an agent client to Cordon, and turn the client's own tools off",
      "cordon install claude-code\n  cordon install codex --user --hooks --dry-run", run_install);
  install.add_flag("--hooks", declare.flags().hooks,
                   "Also have the client run `cordon env context` when it starts");
  install.add_flag("--keep-client-tools", declare.flags().keeps_client_tools,
                   "Leave the client's own shell and file tools on. Cordon does not confine them");
  CLI::App& uninstall =
      declare.writing(app, "uninstall", "Put an agent client's configuration back as it was",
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
  using setup::EditSession;
  EnvironmentFlags& flags = declare.flags();
  const auto operand = [&](CLI::App& app, const char* name, const char* help) -> CLI::App& {
    app.add_option(name, flags.operand, help)->type_name("")->required();
    return app;
  };
  const char* only_here = "Only for this workspace, and not for every registered one";
  operand(declare.revising(
              env, "remember", "Add a rule", "cordon env remember 'Run the linter before you finish'",
              [](EditSession& session, const EnvironmentFlags& given, const std::string& workspace) {
                return setup::remember(session, given.operand, given.project ? workspace : "");
              }),
          "TEXT", "The rule, in Markdown")
      .add_flag("--project", flags.project, only_here);
  declare
      .writing(env, "forget", "Remove a rule", "cordon env forget 3",
               [](const EnvironmentCall& call, const EnvironmentFlags& given) {
                 return run_anywhere(
                     call, [&](EditSession& session) { return setup::forget(session, given.rule_id); });
               })
      .add_option("ID", flags.rule_id, "As `cordon env status` shows it")
      ->type_name("")
      ->required();
  operand(
      declare.revising(env, "add-skill", "Add a skill, or update the one of that name",
                       "cordon env add-skill ~/skills/release-notes",
                       [](EditSession& session, const EnvironmentFlags& given, const std::string& workspace) {
                         return setup::add_skill(session, given.operand, given.project ? workspace : "");
                       }),
      "DIR", "The folder with its SKILL.md")
      .add_flag("--project", flags.project, only_here);
  operand(
      declare.revising(env, "remove-skill", "Remove a skill, and its copies that were not edited",
                       "cordon env remove-skill release-notes",
                       [](EditSession& session, const EnvironmentFlags& given, const std::string& workspace) {
                         return setup::remove_skill(session, given.operand, workspace);
                       }),
      "NAME", "As `cordon env status` shows it");
  declare.revising(env, "deinit", "Unregister this workspace, and take back what was published to it",
                   "cordon env deinit",
                   [](EditSession& session, const EnvironmentFlags& /*given*/, const std::string& workspace) {
                     return setup::unregister_workspace(session, workspace);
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
