#include "permissions/request.h"

#include <array>

#include <fmt/core.h>

#include "base/clock.h"
#include "base/crypto.h"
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

std::string reach_of(const Record& record) {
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
  text += reach_of(record);
  text += labelled("reason", request.reason);
  return text;
}

}  // namespace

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
