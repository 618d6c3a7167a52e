#include "permissions/request.h"

#include <array>
#include <set>

#include <fmt/core.h>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/io.h"
#include "base/text.h"
#include "policy/fields.h"

namespace cordon::permissions {
namespace {

/// One labelled value. Each further line of it starts with a bar, so none can imitate a label.
std::string labelled(std::string_view label, std::string_view value) {
  std::string text;
  for (const std::string_view line : split(value, '\n')) {
    text += text.empty() ? fmt::format("  {:<9} {}\n", label, visible(line))
                         : fmt::format("{:>11} {}\n", "|", visible(line));
  }
  return text;
}

std::string hosts_or_path_of(const Record& record) {
  const Request& request = record.request;
  if (request.permission == policy::Permission::network) {
    return labelled("hosts", request.hosts ? join(*request.hosts, ", ") : "every public host");
  }
  if (request.path.empty()) return "";
  const std::string_view access = record.writable ? "read and write"
                                  : record.status == Status::pending
                                      ? "read-only, unless you approve it as writable"
                                      : "read-only";
  return labelled("path", visible(request.path)) + labelled("access", access);
}

std::string describe_request(const Record& record) {
  const Request& request = record.request;
  std::string text = fmt::format("{}  {}  {}: {}\n", record.id, name_of(record.status),
                                 policy::name_of(request.permission), policy::meaning_of(request.permission));
  const std::string time = record.status == Status::granted
                               ? "until " + format_time(record.expires_at)
                               : fmt::format("within {} s of approval", request.ttl_seconds);
  text += labelled("covers", request.scope == Scope::once
                                 ? fmt::format("this one {} call, one time, {}", request.subject.tool, time)
                                 : "EVERY call in this workspace, " + time);
  text += hosts_or_path_of(record);
  text += labelled("reason", request.reason);
  return text;
}

/// A person has to be able to read what they approve, and every pending request is stored whole.
constexpr size_t max_subject_bytes = mib;
constexpr size_t max_reason_bytes = 2 * kib;
constexpr size_t max_hosts = 64;

}  // namespace

Result<> check_command(const Command& command) {
  if (command.cmd.contains('\0'))
    return fail(Code::invalid_argument, "`cmd` has a NUL byte, which no shell can take.");
  for (const auto& [name, value] : command.env) {
    if (name.empty() || name.contains('=') || name.contains('\0') || value.contains('\0')) {
      return fail(Code::invalid_argument,
                  "The variable \"{}\" cannot be set: a name is not empty and has no \"=\", "
                  "and neither it nor the value has a NUL byte.",
                  excerpt(name, 80));
    }
  }
  return {};
}

Result<> check_hosts(Request& request) {
  if (request.permission != policy::Permission::network) {
    if (request.hosts && !request.hosts->empty())
      return fail(Code::invalid_argument, "`hosts` is only for network.");
    request.hosts.reset();
  }
  if (!request.hosts) return {};
  if (request.hosts->empty() || request.hosts->size() > max_hosts) {
    return fail(Code::invalid_argument,
                "`hosts` takes 1 to {} hosts. Leave it out to ask for every public one.", max_hosts);
  }
  std::set<std::string> patterns;
  for (const std::string& host : *request.hosts) {
    const auto pattern = policy::parse_host_pattern(host);
    if (!pattern) {
      return fail(
          Code::invalid_argument,
          "\"{}\" is no host. Give a name such as example.com or *.example.com, or an IP address, with no "
          "scheme, port or path.",
          excerpt(host, 80));
    }
    patterns.insert(*pattern);
  }
  request.hosts.emplace(patterns.begin(), patterns.end());
  return {};
}

Result<> check_sizes(const Request& request) {
  if (request.reason.size() > max_reason_bytes) {
    return fail(Code::invalid_argument, "`reason` takes at most {} bytes.", max_reason_bytes);
  }
  size_t size = 0;
  for (const Subject::Part& part : request.subject.parts) size += part.name.size() + part.value.size();
  if (size <= max_subject_bytes) return {};
  return fail(
      Code::invalid_argument,
      "The call is over {} bytes, too long to show to a person. Split it, or ask with scope \"session\" and "
      "empty `arguments`.",
      max_subject_bytes);
}

Subject Subject::of_command(const Command& command) {
  Subject subject{"exec_command", {{"cmd", command.cmd}, {"workdir", command.workdir}}};
  for (const auto& [name, value] : command.env) subject.parts.push_back({"env", name + "=" + value});
  if (!command.input.empty()) subject.parts.push_back({"stdin", command.input});
  return subject;
}

Subject Subject::of_patch(std::string_view patch) {
  return {"apply_patch", {{"patch", std::string(patch)}}};
}

std::string Subject::digest() const {
  Sha256 hash;
  hash.update(tool);
  for (const Part& part : parts) {
    hash.update(fmt::format("\n{} {}\n", part.name, part.value.size()));
    hash.update(part.value);
  }
  return hash.finish();
}

std::string_view path_to_ask_for(const policy::Need& need) {
  return need.permission == policy::Permission::filesystem_escape ? need.path : std::string_view();
}

std::string_view name_of(Scope scope) {
  return scope == Scope::once ? "once" : "session";
}

std::string_view name_of(Status status) {
  constexpr auto names = std::to_array<std::string_view>({"pending", "granted", "denied", "revoked"});
  return names.at(static_cast<size_t>(status));
}

std::string describe(const Record& record) {
  return describe_together({&record, 1});
}

std::string describe_together(std::span<const Record> records) {
  std::string text;
  for (size_t i = 0; i < records.size(); ++i) {
    text += describe_request(records[i]);
    const Subject& subject = records[i].request.subject;
    if (i + 1 < records.size() && records[i + 1].request.subject.digest() == subject.digest()) continue;
    for (const Subject::Part& part : subject.parts) text += labelled(part.name, part.value);
  }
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

std::string pack(const std::vector<std::string>& strings) {
  std::string packed;
  for (const std::string& text : strings) packed.append(std::to_string(text.size())).append(":").append(text);
  return packed;
}

std::vector<std::string> unpack(std::string_view packed) {
  std::vector<std::string> strings;
  for (size_t colon = packed.find(':'); colon != std::string_view::npos; colon = packed.find(':')) {
    const auto size = parse_integer<size_t>(packed.substr(0, colon));
    packed.remove_prefix(colon + 1);
    if (!size || *size > packed.size()) break;
    strings.emplace_back(packed.substr(0, *size));
    packed.remove_prefix(*size);
  }
  return strings;
}

}  // namespace cordon::permissions
