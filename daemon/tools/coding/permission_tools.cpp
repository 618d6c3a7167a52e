#include <algorithm>

#include "base/clock.h"
#include "base/text.h"
#include "permissions/gate.h"
#include "tools/coding/catalog.h"
#include "tools/coding/permission_requests.h"
#include "tools/coding/refusal.h"
#include "workspace/root/workspace.h"

namespace cordon::tools {
namespace {

constexpr int64_t max_grant_seconds = 24 * 3600;

struct RequestPermissionsArgs {
  std::string tool_name;
  std::string permission;
  std::string reason;
  boost::json::object arguments;
  std::string scope = "once";
  int64_t ttl_seconds = 300;
  std::optional<StringList> hosts;
  std::string path;
};

Result<const Tool*> requested_tool(const RequestPermissionsArgs& args) {
  const std::vector<Tool>& catalog = coding_toolset().tools;
  const auto tool = std::ranges::find(catalog, args.tool_name, [](const Tool& one) { return one.info.name; });
  if (tool == catalog.end())
    return fail(Code::invalid_argument, "There is no tool {}.", excerpt(args.tool_name, 80));
  return &*tool;
}

/// Reads the arguments as the tool itself would, so that a grant matches the call that it was asked for.
Result<boost::json::object> check_requested_call(const Tool& tool, const RequestPermissionsArgs& args) {
  auto checked = check_arguments(tool.parameters, args.arguments);
  if (checked) return checked;
  return fail(Code::invalid_argument, "`arguments` must be those of the {} call. {}", args.tool_name,
              checked.error().message);
}

Result<permissions::Command> requested_command(const boost::json::object& arguments,
                                               const workspace::Workspace& workspace) {
  const auto read = [&](std::string_view name, auto& field) {
    if (const auto* value = arguments.if_contains(name)) detail::read_into(field, *value);
  };
  permissions::Command command;
  read("cmd", command.cmd);
  read("workdir", command.workdir);
  if (command.workdir.empty() || command.workdir == ".") read("cwd", command.workdir);
  read("env", command.env);
  read("stdin", command.input);
  const workspace::Path folder = TRY(workspace.parse_path(command.workdir));
  command.workdir = TRY(workspace.open_folder(folder)).resolved;
  return command;
}

Result<std::optional<permissions::Record>> ask_gate(const RequestPermissionsArgs& args, Engines& engines) {
  const Tool* tool = TRY(requested_tool(args));
  permissions::Request request{
      .permission = *policy::parse_permission(args.permission),
      .scope = args.scope == "once" ? permissions::Scope::once : permissions::Scope::session,
      .subject = {.tool = args.tool_name},
      .reason = args.reason,
      .hosts = args.hosts,
      .path = args.path,
      .ttl_seconds = args.ttl_seconds};
  const bool is_command = args.tool_name == "exec_command";
  if (!is_command && request.permission != policy::Permission::protected_path &&
      request.permission != policy::Permission::secret_files) {
    return fail(Code::invalid_argument, "{} can use only protected_path and secret_files, not {}.",
                args.tool_name, args.permission);
  }
  std::optional<permissions::Command> command;
  if (request.scope == permissions::Scope::once || !args.arguments.empty()) {
    const boost::json::object arguments = TRY(check_requested_call(*tool, args));
    if (!is_command) {
      request.subject = subject_of(args.tool_name, arguments);
    } else {
      command = TRY(requested_command(arguments, engines.workspace));
      request.subject = permissions::Subject::of_command(*command);
    }
  }
  return engines.gate.ask(std::move(request), command);
}

Success granted_result(const RequestPermissionsArgs& args, const std::optional<permissions::Record>& grant) {
  Success success{.fields = {{"status", "granted"},
                             {"permission", args.permission},
                             {"grant_id", nullptr},
                             {"expires_at", nullptr}}};
  if (!args.arguments.empty()) success.next_action = NextAction{args.tool_name, args.arguments};
  if (!grant) {
    success.text = {fmt::format("{} is granted: the permission mode already gives it.", args.permission)};
    return success;
  }
  const permissions::Request& request = grant->request;
  std::string text =
      fmt::format("{} is granted for {} until {} (grant {}).", args.permission,
                  request.scope == permissions::Scope::once ? "exactly this call, one time," : "every call",
                  format_time(grant->expires_at), grant->id);
  success.fields["grant_id"] = grant->id;
  success.fields["request_id"] = grant->id;
  success.fields["expires_at"] = format_time(grant->expires_at);
  success.fields["scope"] = name_of(request.scope);
  if (request.hosts) {
    success.fields["hosts"] = boost::json::array(request.hosts->begin(), request.hosts->end());
    text += fmt::format(" Hosts: {}.", join(*request.hosts, ", "));
  }
  if (!request.path.empty()) {
    success.fields["path"] = request.path;
    success.fields["writable"] = grant->writable;
    text += fmt::format(" Path: {}, {}.", visible(request.path), grant->writable ? "writable" : "read-only");
  }
  success.text = {std::move(text)};
  return success;
}

Failure denied_result(Error error) {
  Failure failure(std::move(error));
  if (failure.error.code == Code::permission_denied) failure.fields["status"] = "denied";
  return failure;
}

Outcome request_permissions(const RequestPermissionsArgs& args, const Call& call) {
  const auto answer = ask_gate(args, call.engines);
  if (!answer) return std::unexpected(denied_result(answer.error()));
  const std::optional<permissions::Record>& record = *answer;
  if (!record || record->status == permissions::Status::granted) return granted_result(args, record);
  if (record->status != permissions::Status::pending) return std::unexpected(denied_failure(*record));
  return std::unexpected(
      pending_failure({&*record, 1}, {"request_permissions", call.arguments}, call.engines.workspace.path()));
}

/// What request_permissions would be given for one entry of a refusal's `details.missing`.
RequestPermissionsArgs request_for(const boost::json::object& lack, const NextAction& call) {
  RequestPermissionsArgs args{.tool_name = call.tool, .arguments = call.arguments};
  detail::read_into(args.permission, lack.at("permission"));
  detail::read_into(args.reason, lack.at("reason"));
  if (const auto* path = lack.if_contains("path")) detail::read_into(args.path, *path);
  return args;
}

}  // namespace

Result<std::vector<permissions::Record>> requests_behind(const Failure& failure, const NextAction& call,
                                                         Engines& engines) {
  std::vector<permissions::Record> records;
  if (const auto* id = failure.details.if_contains("request_id");
      id && failure.error.code == Code::permission_pending) {
    if (auto record = engines.gate.grants().find(id->as_string())) records.push_back(std::move(*record));
  }
  const auto* missing = failure.details.if_contains("missing");
  if (missing == nullptr || failure.error.code != Code::permission_required) return records;
  for (const boost::json::value& lack : missing->as_array()) {
    auto asked = ask_gate(request_for(lack.as_object(), call), engines);
    // The refusal already tells the model how to make a request that needs more than the call shows.
    if (!asked && asked.error().code == Code::invalid_argument) return {};
    std::optional<permissions::Record> record = TRY(std::move(asked));
    if (record && std::ranges::count(records, record->id, &permissions::Record::id) == 0)
      records.push_back(std::move(*record));
  }
  return records;
}

Failure pending_failure(std::span<const permissions::Record> records, NextAction call,
                        std::string_view workspace) {
  StringList waiting;
  StringList commands;
  std::string notes;
  for (const permissions::Record& record : records) {
    waiting.push_back(fmt::format("{} (request {})", policy::name_of(record.request.permission), record.id));
    commands.push_back(permissions::answer_command("approve", record.id, workspace));
    if (record.request.path.empty()) continue;
    notes += fmt::format("\nThat makes {} readable. To make it writable too, they add --writable.",
                         visible(record.request.path));
  }
  const std::string approve = join(commands, " && ");
  Failure failure(
      Error{Code::permission_pending,
            fmt::format("Only the user can grant {}, and they have not answered yet. Ask them to run this in "
                        "a terminal of their own, then make the same call again:\n{}{}",
                        join(waiting, " and "), approve, notes)});
  const permissions::Record& first = records.front();
  failure.details = {{"request_id", first.id}, {"approve_command", approve}};
  if (!first.request.path.empty()) failure.details["path"] = first.request.path;
  failure.fields = {{"status", "pending"}, {"request_id", first.id}};
  failure.next_action = std::move(call);
  return failure;
}

Failure denied_failure(const permissions::Record& record) {
  Failure failure = denied_result(
      {Code::permission_denied,
       fmt::format("The user {} {} (request {}). Do without it, or ask them what they would like instead.",
                   name_of(record.status), policy::name_of(record.request.permission), record.id)});
  failure.fields["request_id"] = record.id;
  return failure;
}

std::vector<Tool> permission_tools() {
  using Args = RequestPermissionsArgs;
  return {
      Declaration<Args>({.name = "request_permissions",
                         .title = "Request permission",
                         .description =
                             "Ask the user for a permission that a call lacks. If pending, show them "
                             "the approve command, then ask again. Scope once covers exactly "
                             "`arguments`; session covers all calls."})
          .arg("tool_name", &Args::tool_name, "The refused tool", {.required = true})
          .arg("permission", &Args::permission, "", {.required = true, .choices = policy::permission_names()})
          .arg("reason", &Args::reason, "", {.required = true})
          .arg("arguments", &Args::arguments, "", {.required = true})
          .arg("scope", &Args::scope, "", {.choices = {"once", "session"}})
          .arg("ttl_seconds", &Args::ttl_seconds, "", {.min = 1, .max = max_grant_seconds})
          .arg("hosts", &Args::hosts, "Narrows network")
          .arg("path", &Args::path, "For filesystem_escape")
          .handle(request_permissions)};
}

}  // namespace cordon::tools
