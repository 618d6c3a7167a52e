#include "permissions/wording.h"

#include <algorithm>
#include <map>
#include <ranges>

#include <fmt/core.h>

#include "base/clock.h"
#include "base/text.h"
#include "policy/fields.h"

namespace cordon::permissions {
namespace {

using policy::Permission;

constexpr size_t max_headline_bytes = 300;

/// One labelled value. Each further line of it starts with a bar, so none can imitate a label.
std::string labelled(std::string_view label, std::string_view value) {
  std::string text;
  for (const std::string_view line : split(value, '\n')) {
    text += text.empty() ? fmt::format("  {:<9} {}\n", label, visible(line))
                         : fmt::format("{:>11} {}\n", "|", visible(line));
  }
  return text;
}

/// "a, b and c", each once.
std::string listing(const std::vector<std::string>& items) {
  std::vector<std::string> kept;
  for (const std::string& item : items) {
    if (std::ranges::count(kept, item) == 0) kept.push_back(item);
  }
  if (kept.size() < 2) return join(kept, "");
  const std::string last = std::move(kept.back());
  kept.pop_back();
  return fmt::format("{} and {}", join(kept, ", "), last);
}

std::string some_of(std::vector<std::string> names) {
  constexpr size_t most = 6;
  if (const size_t count = names.size(); count > most) {
    names.resize(most - 1);
    names.push_back(fmt::format("{} more", count - names.size()));
  }
  return listing(names);
}

std::string part_of(const Subject& subject, std::string_view name) {
  const auto found = std::ranges::find(subject.parts, name, &Subject::Part::name);
  return found == subject.parts.end() ? "" : found->value;
}

bool is_remote(const Record& record) {
  return record.request.rights.front().action.has_value();
}

/// The gravest come first, since a client may cut the line short.
std::string remote_headline(const Record& record) {
  std::multimap<int, std::string> actions;
  for (const Right& right : record.request.rights) {
    if (!right.action) continue;
    const auto kind = right.action->kind;
    const bool destroys =
        kind == policy::RemoteAction::Kind::force || kind == policy::RemoteAction::Kind::remove;
    actions.emplace((destroys ? 0 : 2) + (right.action->is_default_branch ? 0 : 1),
                    policy::describe(*right.action));
  }
  const auto texts = std::views::values(actions);
  const std::string text = some_of({texts.begin(), texts.end()});
  return to_upper(text.substr(0, 1)) + text.substr(1);
}

bool may_write(const Record& record, const Right& right) {
  return record.status == Status::granted ? record.writable : right.writes;
}

std::string gain_from(const Record& record, const Right& right) {
  if (right.permission == Permission::network) {
    if (right.hosts) return "connect to " + some_of(*right.hosts);
    return right.named_hosts.empty()
               ? "connect to any public host"
               : fmt::format("connect to {} (or any public host)", some_of(right.named_hosts));
  }
  if (!right.path.empty())
    return fmt::format("{} {}, outside the project",
                       may_write(record, right) ? "change or delete what is at" : "read", right.path);
  if (right.files.empty())
    return right.effect.empty() || record.request.scope != Scope::once
               ? std::string(policy::meaning_of(right.permission))
               : right.effect;
  return fmt::format("{} {}, which {}", right.writes ? "change or delete" : "read", some_of(right.files),
                     right.permission == Permission::secret_files ? "may hold secrets"
                                                                  : "editors or agent clients run unasked");
}

std::string limit_of(const Record& record, const Right& right) {
  if (right.action) return "leave to " + policy::describe(policy::lasting_form(*right.action));
  const std::vector<std::string>& hosts = right.hosts ? *right.hosts : right.named_hosts;
  std::string text(policy::name_of(right.permission));
  if (!hosts.empty()) text += " to " + join(hosts, ", ");
  if (!right.path.empty()) text += (may_write(record, right) ? " to write " : " to read ") + right.path;
  if (!right.files.empty()) text += (right.writes ? " to change " : " to read ") + join(right.files, ", ");
  if (right.is_whole)
    return fmt::format("{} for just `{}`{}", text, join(right.prefix, " "),
                       right.folder.empty() ? "" : " in " + right.folder);
  if (!right.prefix.empty())
    return fmt::format("{} for lines that run `{} ...`", text, join(right.prefix, " "));
  return right.files.empty() ? text + " for every call" : text;
}

std::string coverage_of(const Record& record) {
  const Request& request = record.request;
  std::string time = record.status == Status::granted
                         ? "until " + format_time(record.expires_at)
                         : fmt::format("within {} s of approval", request.ttl_seconds);
  if (request.scope == Scope::once)
    return fmt::format("{}, one time, {}",
                       is_remote(record) ? "exactly this" : "this one " + request.subject.tool + " call",
                       time);
  if (request.scope == Scope::always) return "this workspace, until you revoke it";
  if (request.lasts_with_client) time = "for as long as the client that asked is there";
  return fmt::format("{}, {}", record.is_clients_own ? "one client" : "EVERY call in this workspace", time);
}

}  // namespace

std::string headline(const Record& record) {
  const Request& request = record.request;
  if (request.scope != Scope::once) return "From now on: " + reach_of(record);
  std::vector<std::string> files;
  for (const Right& right : request.rights) files.insert(files.end(), right.files.begin(), right.files.end());
  std::string text = part_of(request.subject, "cmd");
  if (is_remote(record)) {
    text = remote_headline(record);
  } else if (text.empty()) {
    const std::string named = files.empty() ? part_of(request.subject, "path") : some_of(files);
    text = fmt::format("{} {}", request.subject.tool == "apply_patch" ? "Patch" : "Read",
                       named.empty() ? "files" : named);
  } else {
    std::vector<std::string> notes;
    if (const std::string folder = part_of(request.subject, "workdir"); folder != ".")
      notes.push_back("in " + excerpt(folder, 60));
    if (!part_of(request.subject, "env").empty()) notes.emplace_back("with variables");
    if (!part_of(request.subject, "stdin").empty()) notes.emplace_back("with input");
    text = fmt::format("Run{}: {}", notes.empty() ? "" : " " + join(notes, ", "), trim(text));
  }
  const std::string_view start = utf8_prefix(text, max_headline_bytes);
  return start.size() == text.size()
             ? visible(text)
             : fmt::format("{} [and {} more bytes]", visible(start), text.size() - start.size());
}

std::string gain_of(const Record& record) {
  if (is_remote(record))
    return "It stays sandboxed and never sees your login, but acts as you there, and undo cannot take that "
           "back.";
  std::vector<std::string> gains;
  gains.reserve(record.request.rights.size());
  for (const Right& right : record.request.rights) gains.push_back(visible(gain_from(record, right)));
  return fmt::format("It stays sandboxed, but could {}.", listing(gains));
}

std::string reach_of(const Record& record) {
  std::vector<std::string> limits;
  limits.reserve(record.request.rights.size());
  for (const Right& right : record.request.rights) limits.push_back(visible(limit_of(record, right)));
  return listing(limits);
}

std::string describe(const Record& record) {
  const Request& request = record.request;
  const std::vector<std::string_view> names = record.permission_names();
  std::string text = fmt::format("{}  {}  {}\n", record.id, name_of(record.status),
                                 join(std::vector<std::string>(names.begin(), names.end()), ", "));
  if (request.scope == Scope::once || record.status == Status::pending) {
    for (const Subject::Part& part : request.subject.parts) text += labelled(part.name, part.value);
  }
  text += fmt::format("  {:<9} {}\n", "gains", gain_of(record));
  for (const Right& right : request.rights) {
    if (right.hosts) text += labelled("hosts", join(*right.hosts, ", "));
    if (!right.path.empty()) text += labelled("path", visible(right.path));
  }
  if (record.has_path() && record.status == Status::granted)
    text += labelled("access", record.writable ? "read and write" : "read-only");
  if (record.has_path() && record.status == Status::pending)
    text += labelled("access", "read-only, unless you approve it as writable");
  if (!request.reason.empty()) text += labelled("reason", request.reason);
  if (!request.client.caller.empty()) text += labelled("client", request.client.caller);
  if (!record.note.empty()) text += labelled("note", record.note);
  if (record.status == Status::denied || record.status == Status::revoked) return text;
  text += labelled("covers", coverage_of(record));
  if (request.scope != Scope::once || record.status == Status::pending)
    text +=
        fmt::format("  {:<9} {}\n", request.scope == Scope::once ? "if longer" : "gives", reach_of(record));
  return text;
}

std::string answer_command(std::string_view verb, std::string_view id, std::string_view workspace) {
  std::string folder = policy::shell_quote(workspace);
  if (visible(workspace) != workspace) {
    // Escapes keep the line printable, and a shell reads them back.
    folder = "$'";
    for (const char c : workspace) {
      const bool plain = c >= ' ' && c <= '~' && c != '\'' && c != '\\';
      folder += plain ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    }
    folder += '\'';
  }
  return fmt::format("cordon permissions {} {} --workspace {}", verb, id, folder);
}

}  // namespace cordon::permissions
