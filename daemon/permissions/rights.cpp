#include "permissions/rights.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"

namespace cordon::permissions {
namespace {

using policy::Need;
using policy::Permission;

constexpr size_t max_line_bytes = 4096;

/// The parser alone asks for these, so a command that has them is confined as any other.
bool is_only_a_rule(Permission permission) {
  return permission == Permission::shell_expansion || permission == Permission::inline_script ||
         permission == Permission::sensitive_env || permission == Permission::destructive_command;
}

bool starts_with(const policy::Words& words, const policy::Words& prefix) {
  return std::ranges::mismatch(prefix, words).in1 == prefix.end();
}

bool fits(const policy::Words& words, const Right& right) {
  return right.is_whole ? words == right.prefix : starts_with(words, right.prefix);
}

void narrow_to_command(Right& right, const Need& need, const policy::Verdict& verdict) {
  // One answer is to settle these for good, and a host or a path is narrow enough.
  if (need.permission == Permission::shell_expansion || need.permission == Permission::inline_script ||
      need.permission == Permission::package_registries || !need.host.empty() || !need.path.empty())
    return;
  right.prefix = need.command.empty() ? policy::prefix_of(verdict) : need.command;
  if (right.prefix.empty()) return;
  const bool destroys = need.permission == Permission::destructive_command && !need.command.empty();
  right.is_whole = destroys || policy::is_incidental(right.prefix.front());
  if (destroys) right.folder = need.folder;
  if (!right.is_whole && right.prefix.size() > 1 && right.prefix.back() == policy::further_words)
    right.prefix.pop_back();
}

bool gives(const Record& grant, const Right& right, const Need& need) {
  if (need.permission == Permission::network && right.permission == Permission::host_network) return true;
  if (need.permission == Permission::package_registries && right.permission == Permission::network)
    return !right.hosts;
  if (right.permission != need.permission) return false;
  if (!need.host.empty() && !policy::allows_host(right.hosts, need.host)) return false;
  if (!need.path.empty() && !is_within(need.path, right.path)) return false;
  if (grant.request.scope == Scope::once) return true;
  // The person is asked again, and can then let it write.
  if (!right.files.empty())
    return std::ranges::count(right.files, need.file) > 0 && (right.writes || !need.writes);
  if (!need.path.empty() && need.writes && !grant.writable) return false;
  return need.command.empty() ||
         (fits(need.command, right) && (!right.is_whole || right.folder == need.folder));
}

}  // namespace

std::vector<Right> rights_for(const std::vector<Need>& needs, const policy::Verdict* verdict) {
  std::vector<Right> rights;
  for (const Need& need : needs) {
    const auto names_command = [&](const Need& other) {
      return other.permission == need.permission && !other.command.empty();
    };
    if (need.command.empty() && std::ranges::any_of(needs, names_command)) continue;
    Right wanted{
        .permission = need.permission, .path = need.path, .writes = need.writes, .effect = need.effect};
    if (verdict != nullptr) narrow_to_command(wanted, need, *verdict);
    auto right = std::ranges::find_if(rights, [&](const Right& other) {
      return other.permission == wanted.permission && other.path == wanted.path &&
             other.prefix == wanted.prefix && other.folder == wanted.folder;
    });
    if (right == rights.end()) right = rights.insert(right, std::move(wanted));
    if (const auto host = policy::parse_host_pattern(need.host)) right->named_hosts.push_back(*host);
    if (!need.file.empty()) right->files.push_back(need.file);
  }
  return rights;
}

bool applies_to(const Right& right, const policy::Verdict* verdict) {
  if (verdict == nullptr) return right.prefix.empty();
  if (!right.files.empty() || right.prefix.empty()) return right.files.empty();
  const auto is_it = [&](const policy::Words& words) { return fits(words, right); };
  // The kernel gives a permission to the whole line, so `cat .env` must not bring `cat .env.prod` along.
  const bool must_be_alone = right.is_whole && !is_only_a_rule(right.permission);
  return std::ranges::any_of(verdict->commands, is_it) &&
         (!must_be_alone || std::ranges::all_of(verdict->commands, [&](const policy::Words& words) {
           return is_it(words) || words.front() == "cd";
         }));
}

void add_grants(Allowance& allowance, const std::vector<Record>& grants) {
  for (const Record& grant : grants) {
    for (const Right& right : grant.request.rights) {
      if (right.permission == Permission::filesystem_escape) {
        auto same = std::ranges::find(allowance.paths, right.path, &GrantedPath::path);
        if (same == allowance.paths.end()) same = allowance.paths.insert(same, {right.path});
        same->writable |= grant.writable;
      }
      const bool is_first = allowance.permissions.insert(right.permission).second;
      allowance.has_grant |= !is_only_a_rule(right.permission);
      allowance.has_own_git_grant |=
          right.permission == Permission::git_write && grant.request.scope == Scope::once;
      if (right.permission != Permission::network) continue;
      if (is_first || !right.hosts) {
        allowance.hosts = right.hosts;
      } else if (allowance.hosts) {
        allowance.hosts->insert(allowance.hosts->end(), right.hosts->begin(), right.hosts->end());
      }
    }
  }
}

bool meet(const std::vector<Record>& grants, const Need& need) {
  return std::ranges::any_of(grants, [&](const Record& grant) {
    return std::ranges::any_of(grant.request.rights,
                               [&](const Right& right) { return gives(grant, right, need); });
  });
}

bool meet(const policy::Permissions& standing, const Need& need) {
  return standing.contains(need.permission) ||
         (need.permission == Permission::package_registries && standing.contains(Permission::network)) ||
         (need.permission == Permission::network && standing.contains(Permission::host_network));
}

Request request_for(const RemoteWrite& write) {
  constexpr int64_t hour_seconds = 3600;
  const std::string line(utf8_prefix(write.line, max_line_bytes));
  Request request{.subject = {.tool = std::string(proxy_tool)},
                  .ttl_seconds = hour_seconds,
                  .client = {.caller = write.caller}};
  for (const policy::RemoteAction& action : write.actions) {
    const bool is_push = action.kind != policy::RemoteAction::Kind::request && !action.change.empty();
    // Only a request is tied to its line, and a push may have thousands of refs.
    request.rights.push_back(
        {.permission = Permission::remote_write, .effect = is_push ? "" : line, .action = action});
    request.subject.parts.push_back(
        {"action", policy::describe(action) + (is_push ? "\n" + action.change : "")});
  }
  request.subject.parts.push_back({"cmd", line});
  if (!write.body.empty()) request.subject.parts.push_back({"body", write.body});
  return request;
}

bool allows(const Record& grant, const policy::RemoteAction& action, std::string_view line) {
  return std::ranges::any_of(grant.request.rights, [&](const Right& right) {
    if (!right.action) return false;
    const policy::RemoteAction& shown = *right.action;
    if (grant.request.scope != Scope::once) return policy::covers(shown, action);
    // The very same change may come from another line, as when the agent repeats only the step that failed.
    const bool is_same_line = !right.effect.empty() && right.effect == utf8_prefix(line, max_line_bytes);
    return std::tie(shown.kind, shown.place, shown.item, shown.method, shown.operation) ==
               std::tie(action.kind, action.place, action.item, action.method, action.operation) &&
           (is_same_line || (shown.change == action.change &&
                             (!action.change.empty() || action.kind != policy::RemoteAction::Kind::request)));
  });
}

bool covers(const Record& grant, const Right& wanted, Scope scope) {
  return std::ranges::any_of(grant.request.rights, [&](const Right& right) {
    const bool is_for_one_call = grant.request.scope == Scope::once;
    if (right.permission != wanted.permission) return false;
    if (scope != Scope::once && (is_for_one_call || !right.prefix.empty() || !right.files.empty()))
      return false;
    // Nothing here says which files the call is for.
    if (!is_for_one_call && !right.files.empty()) return false;
    if (!wanted.path.empty()) return is_within(wanted.path, right.path);
    if (!wanted.hosts) return !right.hosts;
    return std::ranges::all_of(
        *wanted.hosts, [&](const std::string& host) { return policy::allows_host(right.hosts, host); });
  });
}

}  // namespace cordon::permissions
