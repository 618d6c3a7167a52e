// request_permissions: asks the Gate, and says where the request stands.

#include <algorithm>

#include "base/clock.h"
#include "base/text.h"
#include "permissions/gate.h"
#include "tools/coding/catalog.h"
#include "tools/coding/command_tools.h"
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

struct GrantResult : ToolResult {
  std::string permission;
  /// Nothing where the mode gives the permission.
  std::optional<permissions::Record> grant;

  static void declare(Fields<GrantResult>& fields);
  TextBlocks to_text() const;
};

void grant_fields(Fields<permissions::Record>& fields) {
  using permissions::Record;
  fields.add("request_id", &Record::id)
      .add("scope", [](const Record& grant) { return name_of(grant.request.scope); })
      .add_if_set("hosts", [](const Record& grant) { return grant.request.rights.front().hosts; })
      .when([](const Record& grant) { return !grant.request.rights.front().path.empty(); },
            [](Fields<Record>& of_path) {
              of_path.add("path", [](const Record& grant) { return grant.request.rights.front().path; })
                  .add("writable", &Record::writable);
            });
}

void GrantResult::declare(Fields<GrantResult>& fields) {
  using R = const GrantResult&;
  fields.add("status", [](R /*result*/) { return "granted"; })
      .add("permission", &GrantResult::permission)
      .add("grant_id", [](R result) { return result.grant ? &result.grant->id : nullptr; })
      .add("expires_at",
           [](R result) {
             const bool ends = result.grant && result.grant->expires_at != permissions::never;
             return ends ? std::optional(Time{result.grant->expires_at}) : std::nullopt;
           })
      .include(&GrantResult::grant, grant_fields);
}

TextBlocks GrantResult::to_text() const {
  if (!grant) return {fmt::format("{} is granted: the permission mode already gives it.", permission)};
  const permissions::Request& request = grant->request;
  const permissions::Right& right = request.rights.front();
  const std::string time = request.scope == permissions::Scope::always ? "until the user revokes it"
                           : request.lasts_with_client                 ? "for this session"
                                                       : "until " + format_time(grant->expires_at);
  std::string text = fmt::format("{} is granted for {} {} (grant {}).", permission,
                                 request.scope == permissions::Scope::once ? "exactly this call, one time,"
                                 : right.prefix.empty()
                                     ? "every call"
                                     : fmt::format("lines that run `{}`", visible(join(right.prefix, " "))),
                                 time, grant->id);
  if (right.hosts) text += fmt::format(" Hosts: {}.", join(*right.hosts, ", "));
  if (!right.path.empty())
    text += fmt::format(" Path: {}, {}.", visible(right.path), grant->writable ? "writable" : "read-only");
  return {text};
}

/// Reads the arguments as the tool itself would, so that a grant matches the call that it was asked for.
Result<boost::json::object> check_requested_call(const Tool& tool, const RequestPermissionsArgs& args) {
  auto checked = read_arguments(tool, args.arguments);
  if (checked) return checked;
  return fail(Code::invalid_argument, "`arguments` must be those of the {} call. {}", args.tool_name,
              checked.error().message);
}

Result<permissions::Command> requested_command(ExecArgs args, const workspace::Workspace& workspace) {
  const std::string& named = args.workdir.empty() || args.workdir == "." ? args.cwd : args.workdir;
  const workspace::Path folder = TRY(workspace.parse_path(named.empty() ? "." : named));
  std::string workdir = TRY(workspace.open_folder(folder)).resolved;
  return permissions::Command{std::move(args.cmd), std::move(workdir), std::move(args.env),
                              std::move(args.input)};
}

Result<std::optional<permissions::Record>> ask_gate(const RequestPermissionsArgs& args, const Call& call) {
  Engines& engines = call.engines;
  const Tool* tool = find_tool(coding_toolset().tools, args.tool_name);
  if (tool == nullptr)
    return fail(Code::invalid_argument, "There is no tool {}.", excerpt(args.tool_name, 80));
  const policy::Permission permission = policy::parse_permission(args.permission).value();
  permissions::Request request{
      .rights = {{.permission = permission, .hosts = args.hosts, .path = args.path}},
      .scope = args.scope == "once" ? permissions::Scope::once : permissions::Scope::session,
      .subject = {.tool = args.tool_name},
      .reason = args.reason,
      .ttl_seconds = args.ttl_seconds,
      .lasts_with_client = args.scope != "once" && !call.arguments.contains("ttl_seconds"),
      .client = {.caller = call.caller}};
  const bool is_command = args.tool_name == "exec_command";
  if (!is_command && permission != policy::Permission::protected_path &&
      permission != policy::Permission::secret_files) {
    return fail(Code::invalid_argument, "{} can use only protected_path and secret_files, not {}.",
                args.tool_name, args.permission);
  }
  std::optional<permissions::Command> command;
  if (request.scope == permissions::Scope::once || !args.arguments.empty()) {
    const boost::json::object arguments = TRY(check_requested_call(*tool, args));
    if (!is_command) {
      request.subject = subject_of(args.tool_name, arguments);
    } else {
      command = TRY(requested_command(read_exec_args(arguments), engines.workspace));
      request.subject = permissions::Subject::of_command(*command);
    }
  }
  return engines.gate.ask(std::move(request), command);
}

Outcome<GrantResult> request_permissions(const RequestPermissionsArgs& args, const Call& call) {
  auto answer = ask_gate(args, call);
  if (!answer) {
    Failure failure(std::move(answer.error()));
    if (failure.error.code == Code::permission_denied) failure.request = RequestState();
    return std::unexpected(std::move(failure));
  }
  std::optional<permissions::Record>& record = *answer;
  if (record && record->status == permissions::Status::pending)
    return std::unexpected(pending_failure(*record, call.again(), call.engines.workspace.path()));
  if (record && record->status != permissions::Status::granted)
    return std::unexpected(denied_failure(*record));
  if (record) {
    std::ranges::partition(record->request.rights, [&](const permissions::Right& right) {
      return policy::name_of(right.permission) == args.permission;
    });
  }
  GrantResult result{.permission = args.permission, .grant = std::move(record)};
  if (!args.arguments.empty()) result.next_action = NextAction{args.tool_name, args.arguments};
  return result;
}

}  // namespace

std::vector<Tool> permission_tools() {
  using Args = RequestPermissionsArgs;
  return {
      Declaration<Args>(
          {.name = "request_permissions",
           .title = "Request permission",
           .description = "Ask for a permission. If pending, show the user the approve command, then retry. "
                          "Scope once covers just `arguments`, session all."})
          .arg("tool_name", &Args::tool_name, "What refused", {.required = true})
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
