#include "permissions/request.h"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include "base/crypto.h"
#include "base/io.h"
#include "base/text.h"

namespace cordon::permissions {
namespace {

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

Result<> check_hosts(Right& right) {
  if (right.permission != policy::Permission::network) {
    if (right.hosts && !right.hosts->empty())
      return fail(Code::invalid_argument, "`hosts` is only for network.");
    right.hosts.reset();
  }
  if (!right.hosts) return {};
  if (right.hosts->empty() || right.hosts->size() > max_hosts) {
    return fail(Code::invalid_argument,
                "`hosts` takes 1 to {} hosts. Leave it out to ask for every public one.", max_hosts);
  }
  std::set<std::string> patterns;
  for (const std::string& host : *right.hosts) {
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
  right.hosts.emplace(patterns.begin(), patterns.end());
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
  constexpr auto names = std::to_array<std::string_view>({"once", "session", "always"});
  return names.at(static_cast<size_t>(scope));
}

std::string_view name_of(Status status) {
  constexpr auto names = std::to_array<std::string_view>({"pending", "granted", "denied", "revoked"});
  return names.at(static_cast<size_t>(status));
}

bool Record::has_path() const {
  return std::ranges::any_of(request.rights, [](const Right& right) { return !right.path.empty(); });
}

std::vector<std::string_view> Record::permission_names() const {
  std::vector<std::string_view> names;
  for (const Right& right : request.rights) {
    if (std::ranges::count(names, policy::name_of(right.permission)) == 0)
      names.push_back(policy::name_of(right.permission));
  }
  return names;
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
