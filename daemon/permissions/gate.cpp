#include "permissions/gate.h"

#include <algorithm>

#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "permissions/git_service.h"
#include "permissions/rights.h"
#include "policy/fields.h"

namespace cordon::permissions {
namespace {

using policy::Need;
using policy::Permission;

/// Every checkout shares Git's data, and no diff or revert would cover a change to it.
Result<> check_not_of_task(const Command& command) {
  if (command.task_checkout.empty()) return {};
  return fail(Code::permission_denied,
              "A task cannot change Git's data. Use git only to read, and leave commits to the user.");
}

/// Advice for the model. It is kept apart from the need's reason, which the person reads too.
std::string_view advice_on(const Need& need) {
  if (need.permission == Permission::git_write) {
    return "; git needs no grant with its usual options, if it runs no other program";
  }
  if (need.permission == Permission::filesystem_escape && need.path.empty())
    return "; add the `path` to the request";
  return "";
}

Refusal refusal_for(std::vector<Need> missing, const Subject& subject,
                    const workspace::Workspace& workspace) {
  const auto is_hopeless = [&](const Need& need) {
    return !need.path.empty() && !resolve_grantable_path(workspace, need.path);
  };
  // Nobody should be asked for the rest of a call that cannot run.
  if (const auto hopeless = std::ranges::find_if(missing, is_hopeless); hopeless != missing.end()) {
    Refusal refusal(
        Error{Code::permission_required,
              fmt::format("Nothing was run. This needs filesystem_escape ({}), and {} cannot be granted. "
                          "Use a place inside the workspace or $TMPDIR, or name an existing path "
                          "that does not hold the workspace or the home folder.",
                          hopeless->reason, excerpt(hopeless->path))});
    refusal.missing = Missing{.needs = {std::move(*hopeless)},
                              .can_be_granted = false,
                              .summary = refusal.error.message,
                              .subject = subject};
    return refusal;
  }
  constexpr size_t most_named = 12;
  std::vector<std::string> parts;
  for (const Need& need : missing) {
    if (parts.size() < most_named)
      parts.push_back(
          fmt::format("{} ({}{})", policy::name_of(need.permission), need.reason, advice_on(need)));
  }
  std::string summary = fmt::format("Nothing was run. This needs {}.", join(parts, " and "));
  Refusal refusal(
      Error{Code::permission_required,
            fmt::format("{} Ask the user for {} with request_permissions and then repeat the call, "
                        "or do the work another way.",
                        summary, parts.size() == 1 ? "it" : "each")});
  refusal.missing = Missing{.needs = std::move(missing), .summary = std::move(summary), .subject = subject};
  return refusal;
}

}  // namespace

Gate::Gate(const workspace::Workspace& workspace, GateOptions options)
    : workspace_(workspace), options_(std::move(options)), grants_(workspace.state_folder()) {}

policy::Permissions Gate::standing_permissions() const {
  policy::Permissions permissions = policy::permissions_of(options_.mode);
  if (options_.allow_network) permissions.insert(Permission::network);
  if (options_.git != GitAccess::write) permissions.erase(Permission::git_write);
  return permissions;
}

policy::Verdict Gate::judge(const Command& command) const {
  policy::CommandLine line{.text = command.cmd, .workdir = command.workdir, .input = command.input};
  for (const auto& variable : command.env) line.variables.push_back(variable.first + "=" + variable.second);
  return policy::judge(line, surroundings());
}

HostSurroundings Gate::surroundings() const {
  return {workspace_, options_.visible_paths, options_.max_kept_bytes,
          [this](const std::string& path) { return is_private(path); }};
}

/// `git_write` from the mode or from a session's grant only has git served. A server that runs for hours then
/// never holds `.git`, unless its call names the permission.
void Gate::settle_git(Allowance& allowance, policy::Verdict verdict, bool wants_git_write) const {
  allowance.outputs = std::move(verdict.outputs);
  const bool is_allowed = allowance.permissions.erase(Permission::git_write) > 0;
  if (options_.git != GitAccess::write) return;
  if (is_allowed && (wants_git_write || allowance.has_own_git_grant || verdict.writes_git_itself)) {
    allowance.permissions.insert(Permission::git_write);
    allowance.checks_out = true;
    return;
  }
  allowance.served_git = is_allowed ? Allowance::Git::any_call : Allowance::Git::plain_calls;
  if (!is_allowed) allowance.git_calls = std::move(verdict.git_calls);
}

std::optional<ApprovedCommand> Gate::authorize_git(
    const Command& caller, const Allowance& allowance, GitCall call,
    const std::function<bool(const std::string&)>& is_writable) const {
  auto served = judge_git_call(workspace_, surroundings(), allowance, call, is_writable);
  if (!served) return std::nullopt;
  Command command{.cmd = "git",
                  .caller = caller.caller,
                  .title = caller.title,
                  .is_recorded = false,
                  .appeals = caller.appeals,
                  .git = std::move(call)};
  return ApprovedCommand(std::move(command), std::move(*served));
}

bool Gate::is_private(const std::string& path) const {
  const auto overlaps = [&](const std::string& other) {
    return !other.empty() && (is_within(path, other) || is_within(other, path));
  };
  if (!is_within(path, "/tmp") && !is_within(path, workspace_.user().home)) return false;
  if (std::ranges::any_of(options_.visible_paths, overlaps) || !options_.has_private_folders()) return false;
  const auto records = grants_.list();
  return records && std::ranges::none_of(*records, [&](const Record& record) {
           return record.status == Status::granted &&
                  std::ranges::any_of(record.request.rights, overlaps, &Right::path);
         });
}

Result<Explanation> Gate::explain(const Command& command) const {
  using Source = Explanation::Source;
  TRY(check_command(command));
  const policy::Verdict verdict = judge(command);
  const policy::Permissions standing = standing_permissions();
  const std::vector<Record> grants =
      TRY(grants_for({Subject::of_command(command), command.caller, &verdict}));

  const auto source_of = [&](const Need& need) {
    const bool writes_git = need.permission == Permission::git_write;
    if (writes_git && !(check_git_is_writable() && check_not_of_task(command))) return Source::impossible;
    if (meet(standing, need)) return Source::mode;
    if (meet(grants, need)) return Source::grant;
    if (writes_git && verdict.git_is_plain) return Source::git_line;
    return need.path.empty() || resolve_grantable_path(workspace_, need.path) ? Source::missing
                                                                              : Source::impossible;
  };
  Explanation explanation;
  for (const Need& need : verdict.needs) explanation.items.push_back({need, source_of(need)});
  return explanation;
}

Result<> Gate::check_git_is_writable() const {
  if (options_.git == GitAccess::write) return {};
  const auto git = workspace_.git();
  const std::string why =
      git && git->top != workspace_.path()
          ? fmt::format("the workspace is only a part of the repository at {}", visible(git->top))
          : fmt::format("Cordon was started with Git's data {}",
                        options_.git == GitAccess::hidden ? "hidden" : "read-only");
  return fail(
      Code::permission_denied,
      "No command can write to .git here, and git_write cannot be granted, because {}. Leave this git "
      "command to the user.",
      why);
}

Result<std::vector<Record>> Gate::grants_for(const Call& call) const {
  std::vector<Record> grants = TRY(grants_.grants_for(call.subject, call.caller));
  for (Record& grant : grants) {
    std::erase_if(grant.request.rights, [&](const Right& right) {
      if (right.permission == Permission::git_write && options_.git != GitAccess::write) return true;
      // It is looked up when the command gets that far.
      if (right.permission == Permission::remote_write) return true;
      // If the path now leads elsewhere, it is no longer the place that the person approved.
      if (!right.path.empty() && (real_path(right.path).value_or("") != right.path ||
                                  (!grant.was_answered_in_terminal && !options_.prompts_open_paths)))
        return true;
      return grant.request.scope != Scope::once && !applies_to(right, call.verdict);
    });
  }
  return grants;
}

std::expected<Allowance, Refusal> Gate::admit(const Call& call, const Allowance& allowance,
                                              const std::vector<Need>& needs) {
  // Goes round again only when another call, or the person, has just ended a grant that was counted on.
  for (;;) {
    const auto grants = grants_for(call);
    std::vector<Need> missing = needs;
    std::erase_if(missing, [&](const Need& need) {
      return meet(allowance.permissions, need) || (grants && meet(*grants, need));
    });

    if (!grants) {
      // Grants only ever widen, so a call that needs none can do without them.
      if (!missing.empty()) return std::unexpected(grants.error());
      log::warning("{}", grants.error().message);
      return allowance;
    }
    if (!missing.empty()) return std::unexpected(refusal_for(std::move(missing), call.subject, workspace_));
    Allowance widened = allowance;
    add_grants(widened, *grants);
    if (!TRY(grants_.use_up(*grants))) continue;
    if (!needs.empty() && !grants->empty()) TRY(grants_.withdraw_requests_for(call.subject));
    return widened;
  }
}

std::expected<ApprovedCommand, Refusal> Gate::authorize(Command command,
                                                        const policy::Permissions& requested) {
  TRY(check_command(command));
  policy::Verdict verdict = judge(command);
  std::vector<Need>& needs = verdict.needs;
  for (const Permission permission : requested) {
    if (permission != Permission::remote_write &&
        std::ranges::count(needs, permission, &Need::permission) == 0)
      needs.push_back({permission, fmt::format("to {}", policy::meaning_of(permission))});
  }
  if (std::ranges::count(needs, Permission::git_write, &Need::permission) > 0) {
    TRY(check_not_of_task(command));
    TRY(check_git_is_writable());
  }

  const bool wants_git_write = requested.contains(Permission::git_write);
  if (verdict.git_is_plain && !wants_git_write)
    std::erase_if(needs, [](const Need& need) { return need.permission == Permission::git_write; });
  auto admitted = admit({Subject::of_command(command), command.caller, &verdict},
                        {.permissions = standing_permissions()}, needs);
  if (!admitted && admitted.error().missing) admitted.error().missing->command = command;
  Allowance allowance = TRY(std::move(admitted));
  settle_git(allowance, std::move(verdict), wants_git_write);
  if (!command.task_checkout.empty()) {
    allowance.permissions.erase(Permission::git_write);
    allowance.served_git = Allowance::Git::none;
    allowance.checks_out = false;
  }
  return ApprovedCommand(std::move(command), std::move(allowance));
}

ApprovedCommand Gate::authorize_operator(Command command, const policy::Permissions& extra) {
  Allowance allowance{.permissions = standing_permissions(), .has_grant = !extra.empty()};
  allowance.permissions.insert(extra.begin(), extra.end());
  settle_git(allowance, judge(command), extra.contains(Permission::git_write));
  return {std::move(command), std::move(allowance)};
}

ApprovedCommand Gate::authorize_client(Command command, const policy::Permissions& extra,
                                       std::vector<std::string> hosts, bool sees_stand_ins) {
  ApprovedCommand approved = authorize_operator(std::move(command), extra);
  Allowance& allowance = approved.allowance_;
  if (allowance.permissions.insert(Permission::network).second) allowance.hosts = std::move(hosts);
  // Clients give their shells variables such as GIT_CONFIG_COUNT, with which no call is plain.
  if (allowance.served_git == Allowance::Git::plain_calls) allowance.served_git = Allowance::Git::any_call;
  const policy::Field any{.text = "*", .is_glob = true};
  for (const char* name : {"status", "diff", "diff-files", "diff-index", "ls-files", "describe"}) {
    if (sees_stand_ins) allowance.git_calls.push_back({any, {name}, any});
  }
  return approved;
}

Result<ApprovedCommand> Gate::authorize_own_git(const std::vector<std::string>& environment,
                                                const std::vector<std::string>& arguments,
                                                bool writes) const {
  Allowance allowance{.permissions = standing_permissions(), .git_only = true, .checks_out = writes};
  allowance.permissions.erase(Permission::git_write);
  if (writes) {
    TRY(check_git_is_writable());
    allowance.permissions.insert(Permission::git_write);
  }
  Command command{.cmd = "export", .is_recorded = false};
  for (const std::string& variable : environment) command.cmd += " " + policy::shell_quote(variable);
  command.cmd += "; exec git";
  for (const std::string& argument : arguments) command.cmd += " " + policy::shell_quote(argument);
  return ApprovedCommand(std::move(command), std::move(allowance));
}

std::expected<void, Refusal> Gate::authorize_call(const Subject& subject, const std::string& caller,
                                                  const std::vector<Need>& needs) {
  TRY(admit({subject, caller}, {}, needs));
  return {};
}

Result<std::optional<Record>> Gate::authorize_remote(const RemoteWrite& write) {
  for (;;) {
    const std::vector<Record> grants = TRY(grants_.remote_grants(write.caller));
    std::vector<Record> used;
    RemoteWrite missing = write;
    std::erase_if(missing.actions, [&](const policy::RemoteAction& action) {
      const auto found = std::ranges::find_if(
          grants, [&](const Record& grant) { return allows(grant, action, write.line); });
      if (found != grants.end() && std::ranges::count(used, found->id, &Record::id) == 0)
        used.push_back(*found);
      return found != grants.end();
    });
    if (!missing.actions.empty()) return TRY(submit(request_for(missing)));
    if (TRY(grants_.use_up(used))) return std::nullopt;
  }
}

/// Checks a right, and brings its hosts and path into the form in which they are shown and compared.
Result<> Gate::complete(Right& right, const std::optional<Command>& command) const {
  if (command) TRY(check_command(*command));
  if (right.permission == Permission::git_write) TRY(check_git_is_writable());
  if (right.permission == Permission::remote_write) {
    return fail(Code::invalid_argument,
                "remote_write is not asked for ahead. Run the command, and Cordon asks the user about "
                "exactly what it pushes or sends.");
  }
  TRY(check_hosts(right));
  if (right.permission != Permission::filesystem_escape) {
    if (!right.path.empty()) return fail(Code::invalid_argument, "`path` is only for filesystem_escape.");
    return {};
  }
  if (right.path.empty() && command) {
    const std::vector<Need> needs = judge(*command).needs;
    const auto escape = std::ranges::find(needs, Permission::filesystem_escape, &Need::permission);
    if (escape != needs.end()) right.path = escape->path;
  }
  if (right.path.empty())
    return fail(Code::invalid_argument, "filesystem_escape needs the `path` that it is for.");
  if (right.path == "~" || right.path.starts_with("~/")) {
    right.path.replace(0, 1, workspace_.user().home);
  } else if (!right.path.starts_with('/')) {
    right.path = join_path(join_path(workspace_.path(), command ? command->workdir : "."), right.path);
  }
  right.path = TRY(resolve_grantable_path(workspace_, right.path));
  return {};
}

Result<Record> Gate::submit(Request request) {
  TRY(check_sizes(request));
  request.client.daemon = TRY(grants_.own_daemon());
  request.client.is_over_http = options_.is_over_http;
  return grants_.submit(request);
}

Result<std::optional<Record>> Gate::ask(Request request, const std::optional<Command>& command) {
  Right& right = request.rights.at(0);
  TRY(complete(right, command));
  const bool is_command = request.subject.tool == Subject::of_command({}).tool;
  if (is_command && standing_permissions().contains(right.permission)) return std::nullopt;

  const policy::Verdict verdict = command ? judge(*command) : policy::Verdict();
  std::vector<Need> needs = verdict.needs;
  std::erase_if(needs, [&](const Need& need) { return need.permission != right.permission; });
  std::vector<Record> grants =
      TRY(grants_for({request.subject, request.client.caller, is_command ? &verdict : nullptr}));
  const auto is_met = [&](const Need& need) { return need.command.empty() || meet(grants, need); };
  const auto grant =
      std::ranges::find_if(grants, [&](const Record& one) { return covers(one, right, request.scope); });
  if (grant != grants.end() && std::ranges::all_of(needs, is_met)) return std::move(*grant);

  // The person may let it last, and it is then narrowed by what the call shows.
  if (command && request.scope == Scope::once && !right.hosts && right.path.empty()) {
    if (needs.empty()) needs.push_back({right.permission});
    request.rights = rights_for(needs, &verdict);
  } else if (!is_command && request.scope == Scope::once) {
    const auto path = std::ranges::find(request.subject.parts, "path", &Subject::Part::name);
    if (path != request.subject.parts.end()) right.files = {normalize_path(path->value)};
  }
  return TRY(submit(std::move(request)));
}

Result<Record> Gate::ask_for(const Missing& missing, const std::string& caller) {
  const policy::Verdict verdict = missing.command ? judge(*missing.command) : policy::Verdict();
  // The call may come again long after the answer.
  Request request{.rights = rights_for(missing.needs, missing.command ? &verdict : nullptr),
                  .subject = missing.subject,
                  .ttl_seconds = GrantStore::pending_seconds,
                  .client = {.caller = caller}};
  for (Right& right : request.rights) TRY(complete(right, missing.command));
  return submit(std::move(request));
}

}  // namespace cordon::permissions
