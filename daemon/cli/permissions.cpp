// `cordon permissions`: answering an agent's requests from a terminal.

#include <poll.h>
#include <termios.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <set>
#include <string>
#include <thread>

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "base/text.h"
#include "cli/json_output.h"
#include "cli/subcommand.h"
#include "commands/layers/quarantine/held.h"
#include "permissions/grant_store.h"
#include "permissions/terminal_approvals.h"
#include "workspace/root/workspace.h"

namespace cordon::cli {
namespace {

constexpr std::string_view held_notice =
    "What is held appeared while a command ran, and could run a program outside the sandbox. Put it back "
    "only if it is "
    "yours, or you have read it.";

struct PermissionsCommand {
  enum class Action { list, approve, deny, revoke };

  Action action = Action::list;
  /// The request or grant, for all but `list`.
  std::string id;
  /// `approve --writable`: commands may also write the path of a `filesystem_escape` request.
  bool writable = false;
  bool json = false;
};

boost::json::object record_json(const permissions::Record& record) {
  const permissions::Request& request = record.request;
  boost::json::object arguments;
  boost::json::object env;
  for (const auto& [name, value] : request.subject.parts) {
    if (name == "env") {
      env[value.substr(0, value.find('='))] = value.substr(value.find('=') + 1);
    } else {
      arguments[name] = value;
    }
  }
  if (!env.empty()) arguments["env"] = std::move(env);

  boost::json::object fields{{"id", record.id},
                             {"status", name_of(record.status)},
                             {"permission", policy::name_of(request.permission)},
                             {"scope", name_of(request.scope)},
                             {"tool_name", request.subject.tool},
                             {"arguments", std::move(arguments)},
                             {"reason", request.reason},
                             {"ttl_seconds", request.ttl_seconds},
                             {"expires_at", format_time(record.expires_at)}};
  if (request.hosts) fields["hosts"] = boost::json::array(request.hosts->begin(), request.hosts->end());
  if (!request.path.empty()) {
    fields["path"] = request.path;
    fields["writable"] = record.writable;
  }
  return fields;
}

boost::json::object held_json(const quarantine::HeldItem& item) {
  boost::json::array changes;
  for (const quarantine::HeldChange& change : item.changes) {
    changes.push_back(boost::json::object{{"path", to_valid_utf8(change.correction.path)},
                                          {"change", to_valid_utf8(change.correction.what)}});
  }
  return {
      {"id", item.id}, {"held_at", format_time(item.changes.front().time)}, {"changes", std::move(changes)}};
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
    fmt::print("{}\nTo grant:  {}\nTo refuse: {}\n", permissions::shared_grant_notice,
               permissions::answer_command("approve", "ID", workspace.path()),
               permissions::answer_command("deny", "ID", workspace.path()));
  }
  for (const quarantine::HeldItem& item : held) fmt::print("{}\n", describe(item, workspace.path()));
  if (!held.empty()) {
    fmt::print("{}\nTo put one back: {}\nTo discard it:   {}\n", held_notice,
               permissions::answer_command("approve", "ID", workspace.path()),
               permissions::answer_command("deny", "ID", workspace.path()));
  }
  return {};
}

/// False where nothing is held under that id.
Result<bool> answer_held(const workspace::Workspace& workspace, const PermissionsCommand& command) {
  const bool puts_back = command.action == PermissionsCommand::Action::approve;
  const quarantine::Held held(workspace);
  const std::vector<quarantine::HeldItem> items = held.list().value_or(std::vector<quarantine::HeldItem>());
  if (std::ranges::count(items, command.id, &quarantine::HeldItem::id) == 0) return false;
  const quarantine::HeldItem item = TRY(puts_back ? held.put_back(command.id) : held.discard(command.id));
  if (command.json) TRY(print_json({{"ok", true}, {puts_back ? "put_back" : "discarded", held_json(item)}}));
  for (const quarantine::HeldChange& change :
       command.json ? std::vector<quarantine::HeldChange>() : item.changes)
    fmt::print("{} {}\n", puts_back ? "Put back" : "Discarded the change to",
               visible(change.correction.path));
  return true;
}

/// `cordon permissions`. Reports on stdout.
Result<> run_permissions(const workspace::Workspace& workspace, const PermissionsCommand& command) {
  using Verb = PermissionsCommand::Action;
  permissions::GrantStore store(workspace.state_folder());
  if (command.action == Verb::list) return list_records(store, workspace, command.json);
  if (TRY(answer_held(workspace, command))) return {};

  const permissions::Record record =
      TRY(command.action == Verb::approve ? store.approve(command.id, command.writable)
                                          : store.refuse(command.id));
  TRY(permissions::note_terminal_answer(workspace, record));
  if (command.json) return print_json({{"ok", true}, {"request", record_json(record)}});
  fmt::print("{}", describe(record));
  if (record.status == permissions::Status::revoked)
    fmt::print("A command that is already running keeps it until it ends.\n");
  return {};
}

using permissions::Record;
using permissions::Status;

constexpr int watch_interval_ms = 200;
/// What is typed this soon after a request appears was meant for something else.
constexpr std::chrono::milliseconds reaction_time{700};

class Watch {
 public:
  explicit Watch(const workspace::Workspace& workspace)
      : workspace_(workspace), store_(workspace.state_folder()) {}

  Result<> run() {
    while (!ended_) {
      const std::vector<Record> records = TRY(store_.list());
      const auto next = std::ranges::find_if(records, [&](const Record& record) {
        return record.status == Status::pending && !skipped_.contains(record.id);
      });
      const std::vector<quarantine::HeldItem> held = TRY(quarantine::Held(workspace_).list());
      const auto item =
          std::ranges::find_if(held, [&](const auto& each) { return !skipped_.contains(each.id); });
      if (next != records.end()) {
        TRY(put_to_person(*next));
      } else if (item != held.end()) {
        TRY(put_to_person(*item));
      } else {
        next_line();
      }
    }
    return {};
  }

 private:
  /// Nothing if no line comes within the interval.
  std::optional<std::string> next_line() {
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    if (::poll(&input, 1, watch_interval_ms) <= 0) return std::nullopt;
    std::array<char, 4 * kib> line{};
    const ssize_t count = retry_interrupted([&] { return ::read(STDIN_FILENO, line.data(), line.size()); });
    ended_ = count <= 0;
    if (ended_) return std::nullopt;
    return to_lower(trim(std::string_view(line.data(), count)));
  }

  static Result<> show(std::string_view description, std::string_view notice) {
    TRY(write_all(STDOUT_FILENO, fmt::format("\a\n{}{}\n", description, notice)));
    std::this_thread::sleep_for(reaction_time);
    if (::tcflush(STDIN_FILENO, TCIFLUSH) != 0) return fail_errno("cannot discard what was typed ahead");
    return {};
  }

  Result<> put_to_person(const quarantine::HeldItem& item) {
    TRY(show(describe(item, workspace_.path()), held_notice));
    skipped_.insert(item.id);
    TRY(write_all(STDOUT_FILENO,
                  fmt::format("Put {} back? y: yes, d: discard it, anything else: skip > ", item.id)));
    std::optional<std::string> line;
    while (!line && !ended_) line = next_line();
    if (line != "y" && line != "yes" && line != "d") return {};
    const quarantine::Held held(workspace_);
    const auto done = line == "d" ? held.discard(item.id) : held.put_back(item.id);
    return write_all(STDOUT_FILENO, (done ? "Done." : done.error().message) + "\n");
  }

  Result<> put_to_person(const Record& record) {
    TRY(show(describe(record), permissions::shared_grant_notice));
    const bool has_path = !record.request.path.empty();
    const std::string prompt =
        fmt::format("Grant {} ({})? y: yes, {}n: no, s: skip > ", policy::name_of(record.request.permission),
                    record.id, has_path ? "w: yes and writable, " : "");
    TRY(write_all(STDOUT_FILENO, prompt));
    while (!ended_) {
      const std::optional<std::string> line = next_line();
      if (line == "y" || line == "yes") return approve(record, false);
      if (line == "w" && has_path) return approve(record, true);
      if (line == "n" || line == "no") return report(store_.refuse(record.id));
      if (line == "s" || line == "skip") {
        skipped_.insert(record.id);
        return {};
      }
      if (const auto now = store_.find(record.id); !now || now->status != Status::pending) {
        TRY(write_all(STDOUT_FILENO, "\n"));
        return report(now);
      }
      if (line) TRY(write_all(STDOUT_FILENO, prompt));
    }
    return {};
  }

  /// Records the approval of the request as it was shown, even if the stored one has changed since.
  Result<> approve(Record shown, bool writable) {
    const auto stored = store_.approve_if_pending(shown.id, writable);
    if (stored) {
      shown.status = stored->status;
      shown.writable = writable;
      shown.expires_at = unix_seconds_now() + shown.request.ttl_seconds;
      TRY(permissions::note_terminal_answer(workspace_, shown));
    }
    return report(stored);
  }

  static Result<> report(const Result<Record>& record) {
    if (record)
      return write_all(STDOUT_FILENO, fmt::format("{} is {}.\n", record->id, name_of(record->status)));
    if (record.error().code != Code::not_found) return std::unexpected(record.error());
    return write_all(STDOUT_FILENO, "That request was answered elsewhere, or has expired.\n");
  }

  const workspace::Workspace& workspace_;
  permissions::GrantStore store_;
  std::set<std::string> skipped_;
  bool ended_ = false;
};

/// `cordon permissions watch`: puts each pending request to the person at this terminal, until end of input.
Result<> watch_permissions(const workspace::Workspace& workspace) {
  if (::isatty(STDIN_FILENO) == 0) {
    return fail(
        Code::invalid_argument,
        "`permissions watch` needs a terminal. A script can use `list --json`, `approve` and `deny`.");
  }
  TRY(write_all(STDOUT_FILENO,
                fmt::format("Waiting for requests in {}. Ctrl-D ends this.\n", visible(workspace.path()))));
  return Watch(workspace).run();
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
    if (entry.verb == Verb::approve)
      verb.add_flag("--writable", command->writable, "Let commands write the granted path");
    if (takes_id)
      verb.add_option("ID", command->id, "As `cordon permissions list` shows it")->type_name("")->required();
  }
  add_watch(parent, invocation);
}

}  // namespace cordon::cli
