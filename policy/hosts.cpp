#include "policy/hosts.h"

#include <algorithm>

#include "base/text.h"
#include "policy/addresses.h"
#include "policy/options.h"
#include "policy/shell_parser.h"

namespace cordon::policy {
namespace {

bool is_number(std::string_view label) {
  if (label.starts_with("0x"))
    return label.find_first_not_of("0123456789abcdef", 2) == std::string_view::npos;
  return label.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace

std::string Destination::text(uint16_t usual) const {
  const std::string name = host.contains(':') ? "[" + host + "]" : host;
  return port == usual ? name : name + ":" + std::to_string(port);
}

std::optional<Destination> parse_destination(std::string_view text, uint16_t default_port) {
  const bool bracketed = text.starts_with('[');
  const size_t end = std::min(text.find(bracketed ? ']' : ':'), text.size());
  if (bracketed && end == text.size()) return std::nullopt;
  auto host = parse_host(text.substr(0, bracketed ? end + 1 : end));
  const std::string_view rest = text.substr(bracketed ? end + 1 : end);
  if (!host || (!rest.empty() && rest[0] != ':')) return std::nullopt;
  const uint16_t port = rest.size() > 1 ? parse_integer<uint16_t>(rest.substr(1)).value_or(0) : default_port;
  if (port == 0) return std::nullopt;
  return Destination{std::move(*host), port};
}

std::optional<std::string> parse_host(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  if (text.ends_with('.')) text.remove_suffix(1);
  if (text.size() > 253 || text.contains('\0')) return std::nullopt;
  std::string host = to_lower(text);
  if (const auto address = parse_address(host)) return address_text(*address);
  const auto is_label = [](std::string_view label) {
    return !label.empty() &&
           std::ranges::all_of(label, [](char c) { return shell::is_name_character(c) || c == '-'; });
  };
  const auto labels = split(host, '.');
  if (!std::ranges::all_of(labels, is_label)) return std::nullopt;
  // No top-level domain is a number, so this is a malformed address, which another parser might accept.
  if (is_number(labels.back())) return std::nullopt;
  return host;
}

std::optional<std::string> parse_host_pattern(std::string_view text) {
  if (!text.starts_with("*.")) return parse_host(text);
  const auto domain = parse_host(text.substr(2));
  if (!domain || parse_address(*domain)) return std::nullopt;
  return "*." + *domain;
}

bool allows_host(const HostLimit& limit, std::string_view host) {
  return !limit || std::ranges::any_of(*limit, [&](std::string_view pattern) {
    return pattern.starts_with("*.") ? host.ends_with(pattern.substr(1)) : host == pattern;
  });
}

std::optional<std::string> host_of(std::string_view address) {
  if (const size_t scheme = address.find("://");
      scheme != std::string_view::npos && scheme < address.find('/')) {
    if (equals_ignoring_case(address.substr(0, scheme), "file")) return std::nullopt;
    address.remove_prefix(scheme + 3);
  }
  address = address.substr(0, address.find_first_of("/?#"));
  address.remove_prefix(address.rfind('@') + 1);
  address = address.substr(0, address.starts_with('[') ? address.find(']') + 1 : address.find(':'));
  // On a command line a lone number is more often an option's value than an address.
  if (parse_integer<uint16_t>(address)) return std::string(address);
  return parse_host(address);
}

std::optional<std::string> host_of_remote_path(std::string_view address) {
  if (address.find(':') >= address.find('/')) return std::nullopt;
  return host_of(address);
}

std::string SshRemote::text() const {
  const std::string login = (user.empty() ? "" : user + "@") + server.text();
  if (server.port == 0) return login + ":" + path;
  return "ssh://" + login + (path.starts_with('/') ? "" : "/") + path;
}

bool SshRemote::is_well_formed() const {
  const auto is_plain = [](char c) {
    return shell::is_name_character(c) || c == '-' || c == '.' || c == '@';
  };
  return std::ranges::all_of(user, is_plain) && !user.starts_with('-') && parse_host(server.host) &&
         !server.host.starts_with('-') && !path.empty() && !path.starts_with('-') && visible(path) == path &&
         path.find_first_of("'!\\") == std::string::npos;
}

std::optional<SshRemote> parse_ssh_remote(std::string_view url) {
  const size_t scheme = url.find("://");
  const bool is_url = scheme != std::string_view::npos;
  if (is_url && !listed("ssh git+ssh ssh+git", url.substr(0, scheme))) return std::nullopt;
  if (is_url) url.remove_prefix(scheme + 3);
  const size_t end = is_url ? url.find('/') : url.find(':', url.contains("]:") ? url.find("]:") : 0);
  if (end == std::string_view::npos || url.find('/') < end || url.substr(end).starts_with("::"))
    return std::nullopt;
  const size_t at = url.rfind('@', end);
  const std::string_view server = url.substr(at + 1, end - (at + 1));
  const bool has_port = !server.ends_with(']') && server.contains(':');
  SshRemote remote{.user = std::string(at == std::string_view::npos ? "" : url.substr(0, at)),
                   .server = parse_destination(server, ssh_port).value_or(Destination()),
                   .path = is_url ? percent_decode(url.substr(end)) : std::string(url.substr(end + 1))};
  if (!has_port) remote.server.port = 0;
  if (remote.path.starts_with("/~")) remote.path.erase(0, 1);
  return remote.is_well_formed() ? std::optional(std::move(remote)) : std::nullopt;
}

bool is_loopback(std::string_view host) {
  if (host == "localhost" || host.ends_with(".localhost") || host == "::1" || host == "::") return true;
  const bool numeric = host.find_first_not_of("0123456789.") == std::string_view::npos;
  return numeric && (host.starts_with("127.") || host == "0.0.0.0" || host == "0");
}

}  // namespace cordon::policy
