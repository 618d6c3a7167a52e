// `cordon permissions`: answering an agent's requests from a terminal.

#include "cli/permissions.h"

#include <algorithm>
#include <array>
#include <memory>
#include <string>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/json_output.h"
#include "cli/permission_prompts.h"
#include "cli/subcommand.h"
#include "commands/layers/quarantine/checkouts.h"
#include "permissions/answers.h"
#include "permissions/grant_store.h"
#include "permissions/wording.h"
#include "workspace/root/workspace.h"

namespace cordon::cli {
namespace {

using Answer = permissions::Decision::Answer;

struct PermissionsCommand {
  enum class Action { list, approve, deny, revoke };

  Action action = Action::list;
  /// The start of the id of a request, a grant or a held change. Empty for the only one that waits.
  std::string id;
  bool for_session = false;
  bool always = false;
  bool writable = false;
  std::optional<std::string> prefix;
  std::optional<std::string> pattern;
  std::vector<std::string> hosts;
  std::string note;
  bool json = false;
};

boost::json::object right_json(const permissions::Record& record, const permissions::Right& right) {
  const auto strings = [](const std::vector<std::string>& all) {
    boost::json::array array;
    for (const std::string& text : all) array.emplace_back(to_valid_utf8(text));
    return array;
  };
  boost::json::object fields{{"permission", policy::name_of(right.permission)}};
  if (right.hosts) fields["hosts"] = strings(*right.hosts);
  if (!right.path.empty()) {
    fields["path"] = to_valid_utf8(right.path);
    fields["writable"] = record.writable;
  }
  if (right.action) fields["action"] = to_valid_utf8(policy::describe(*right.action));
  if (record.request.scope == permissions::Scope::once) return fields;
  if (!right.prefix.empty()) fields["prefix"] = strings(right.prefix);
  if (!right.prefix.empty()) fields["exact"] = right.is_whole;
  if (!right.files.empty()) fields["files"] = strings(right.files);
  return fields;
}

Result<> list_records(permissions::GrantStore& store, const workspace::Workspace& workspace, bool as_json) {
  const std::vector<permissions::Record> records = TRY(store.list());
  const std::vector<quarantine::HeldItem> held = TRY(quarantine::Held(workspace).list());
  if (as_json) {
    boost::json::array items;
    for (const quarantine::HeldItem& item : held) items.push_back(held_json(item));
    boost::json::array requests;
    for (const permissions::Record& record : records) requests.push_back(record_json(record));
    return print_json({{"ok", true}, {"requests", std::move(requests)}, {"held", std::move(items)}});
  }
  if (records.empty() && held.empty())
    fmt::print("No requests or grants in {}.\n", visible(workspace.path()));
  bool any_pending = false;
  for (const permissions::Record& record : records) {
    fmt::print("{}\n", describe(record));
    any_pending |= record.status == permissions::Status::pending;
  }
  if (any_pending) {
    fmt::print("{}\nTo grant:  {} [--session | --always] [--writable]\nTo refuse: {} [--note TEXT]\n",
               permissions::shared_grant_notice,
               permissions::answer_command("approve", "ID", workspace.path()),
               permissions::answer_command("deny", "ID", workspace.path()));
  }
  for (const quarantine::HeldItem& item : held) fmt::print("{}\n", describe(item, workspace.path()));
  for (const std::string& path : quarantine::Checkouts(workspace).seeming_changes(held))
    fmt::print(
        "Git checked {} out. Until that is put back, committing the file would take the checkout back.\n",
        visible(path));
  if (!held.empty()) {
    fmt::print("{}\nTo put one back: {}\nTo discard it:   {}\n", quarantine::held_notice,
               permissions::answer_command("approve", "ID", workspace.path()),
               permissions::answer_command("deny", "ID", workspace.path()));
  }
  return {};
}

/// The one id that the command stands for.
Result<std::string> find_id(const std::vector<permissions::Record>& records,
                            const std::vector<quarantine::HeldItem>& held,
                            const PermissionsCommand& command) {
  std::vector<std::string> ids;
  std::string lines;
  const auto consider = [&](const std::string& id, bool waits, const std::string& what) {
    if (command.id.empty() ? !waits : !id.starts_with(command.id)) return;
    ids.push_back(id);
    lines += fmt::format("\n  {}  {}", id, what);
  };
  for (const permissions::Record& record : records)
    consider(record.id, record.status == permissions::Status::pending, headline(record));
  for (const quarantine::HeldItem& item : held)
    consider(item.id, true, "Held: " + visible(item.changes.front().correction.path));
  if (ids.size() == 1) return ids.front();
  if (!ids.empty())
    return fail(Code::invalid_argument, "That could be any of these. Give the start of one id.{}", lines);
  if (command.id.empty()) return fail(Code::not_found, "No request waits in this workspace.");
  return fail(Code::not_found,
              "This workspace has no request or grant {}. It may have expired or been used; `cordon "
              "permissions list` shows the live ones.",
              excerpt(command.id, 40));
}

Result<> answer_held(const workspace::Workspace& workspace, const std::string& id,
                     const PermissionsCommand& command) {
  if (command.for_session || command.always || command.writable || command.prefix || !command.hosts.empty())
    return fail(Code::invalid_argument,
                "{} is a held change, which is put back as it is. Leave out the other options.", id);
  const bool puts_back = command.action == PermissionsCommand::Action::approve;
  const quarantine::Held held(workspace);
  const quarantine::HeldItem item = TRY(puts_back ? held.put_back(id) : held.discard(id));
  if (command.json)
    return print_json({{"ok", true}, {puts_back ? "put_back" : "discarded", held_json(item)}});
  for (const quarantine::HeldChange& change : item.changes)
    fmt::print("{} {}\n", puts_back ? "Put back" : "Discarded the change to",
               visible(change.correction.path));
  for (const std::string& path : quarantine::Checkouts(workspace).seeming_changes({item}))
    fmt::print("Git now shows {} as changed. Committing that takes back what it had checked out.\n",
               visible(path));
  return {};
}

permissions::Decision decision_of(const PermissionsCommand& command) {
  if (command.action != PermissionsCommand::Action::approve)
    return {.answer = Answer::no, .note = command.note};
  permissions::Decision decision{.answer = command.always        ? Answer::always
                                           : command.for_session ? Answer::session
                                                                 : Answer::as_asked,
                                 .writable = command.writable,
                                 .hosts = command.hosts,
                                 .pattern = command.pattern};
  if (!command.prefix) return decision;
  decision.prefix.emplace();
  for (const std::string_view word : split(*command.prefix, ' ')) {
    if (!word.empty()) decision.prefix->emplace_back(word);
  }
  return decision;
}

/// `cordon permissions`. Reports on stdout.
Result<> run_permissions(const workspace::Workspace& workspace, const PermissionsCommand& command) {
  permissions::GrantStore store(workspace.state_folder());
  if (command.action == PermissionsCommand::Action::list) return list_records(store, workspace, command.json);
  const std::vector<permissions::Record> records = TRY(store.list());
  const std::string id = TRY(find_id(
      records, quarantine::Held(workspace).list().value_or(std::vector<quarantine::HeldItem>()), command));
  const auto asked = std::ranges::find(records, id, &permissions::Record::id);
  if (asked == records.end()) return answer_held(workspace, id, command);

  const permissions::Record record = TRY(answer_in_terminal(workspace, *asked, decision_of(command), false));
  if (command.json) return print_json({{"ok", true}, {"request", record_json(record)}});
  fmt::print("{}", describe(record));
  if (record.status == permissions::Status::revoked)
    fmt::print("A command that is already running keeps it until it ends.\n");
  if (record.status == permissions::Status::granted && wants_to_write(record) && !record.writable)
    fmt::print("The call writes there. To let it, approve {} again with --writable.\n", record.id);
  return {};
}

void add_approval_flags(CLI::App& verb, PermissionsCommand& command) {
  CLI::Option* session =
      verb.add_flag("--session", command.for_session, "For as long as the client that asked is there");
  verb.add_flag("--always", command.always, "In this workspace, until you revoke it")->excludes(session);
  verb.add_option("--prefix", command.prefix,
                  "With those: only for lines that run this command, or with '' for all")
      ->type_name("WORDS");
  verb.add_option("--pattern", command.pattern,
                  "With those: the branches of a push, or the paths of a write, such as 'agent/*'")
      ->type_name("GLOB");
  verb.add_option("--host", command.hosts, "With those: only for this host. May be repeated")
      ->type_name("HOST")
      ->allow_extra_args(false);
  verb.add_flag("--writable", command.writable, "Let commands write the granted path");
}

void add_watch(CLI::App& parent, Invocation& invocation) {
  add_subcommand(parent, invocation, "watch", "Answer requests on this terminal as they come",
                 "cordon permissions watch", settings::Scope::workspace,
                 [](const server::Setup& setup) -> Result<int> {
                   TRY(watch_permissions(setup.workspace));
                   return 0;
                 });
}

}  // namespace

boost::json::object held_json(const quarantine::HeldItem& item) {
  boost::json::array changes;
  for (const quarantine::HeldChange& change : item.changes) {
    changes.push_back(boost::json::object{{"path", to_valid_utf8(change.correction.path)},
                                          {"change", to_valid_utf8(change.correction.what)}});
  }
  return {{"id", item.id}, {"held_at", format_time(item.time())}, {"changes", std::move(changes)}};
}

boost::json::object record_json(const permissions::Record& record) {
  const permissions::Request& request = record.request;
  boost::json::object arguments;
  boost::json::object env;
  for (const auto& [name, value] : request.subject.parts) {
    if (name == "env") {
      env[value.substr(0, value.find('='))] = value.substr(value.find('=') + 1);
    } else {
      arguments[name] = to_valid_utf8(value);
    }
  }
  if (!env.empty()) arguments["env"] = std::move(env);

  boost::json::object fields{{"id", record.id},
                             {"status", name_of(record.status)},
                             {"scope", name_of(request.scope)},
                             {"tool_name", request.subject.tool},
                             {"arguments", std::move(arguments)},
                             {"reason", request.reason.empty() ? gain_of(record) : request.reason},
                             {"ttl_seconds", request.ttl_seconds},
                             {"expires_at", nullptr}};
  if (record.expires_at != permissions::never) fields["expires_at"] = format_time(record.expires_at);
  if (!request.client.caller.empty()) fields["caller"] = request.client.caller;
  if (!record.note.empty()) fields["note"] = to_valid_utf8(record.note);
  boost::json::array rights;
  for (const permissions::Right& right : request.rights) rights.push_back(right_json(record, right));
  // Each field of a right stands here too, from the first that has it.
  for (const boost::json::value& right : rights)
    fields.insert(right.as_object().begin(), right.as_object().end());
  const std::vector<std::string_view> names = record.permission_names();
  fields["permissions"] = boost::json::array(names.begin(), names.end());
  fields["rights"] = std::move(rights);
  return fields;
}

void add_permission_subcommands(CLI::App& app, Invocation& invocation) {
  using Verb = PermissionsCommand::Action;
  struct Entry {
    Verb verb;
    const char* name;
    const char* description;
  };
  constexpr std::array<Entry, 4> entries{
      {{Verb::list, "list", "Show pending requests, live grants and held changes"},
       {Verb::approve, "approve", "Grant a pending request, or put a held change back"},
       {Verb::deny, "deny", "Refuse a pending request, or discard a held change"},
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
    if (entry.verb == Verb::approve) add_approval_flags(verb, *command);
    if (entry.verb == Verb::deny)
      verb.add_option("--note", command->note, "What to tell the agent")->type_name("TEXT");
    const bool needs_id = entry.verb == Verb::revoke;
    const std::string help =
        fmt::format("Its id, or the start of that{}", needs_id ? "" : ". Not needed where only one waits");
    if (takes_id) verb.add_option("ID", command->id, help)->type_name("")->required(needs_id);
  }
  add_watch(parent, invocation);
}

}  // namespace cordon::cli
