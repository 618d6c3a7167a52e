// Parses host names and patterns, finds the host in a URL, and matches one against the other.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cordon::policy {

/// The host patterns that `network` is limited to. Nothing means every public host.
using HostLimit = std::optional<std::vector<std::string>>;

struct Destination {
  std::string host;
  uint16_t port = 0;

  /// "host:port", with brackets around an IPv6 address, and without a port that is `usual`.
  std::string text(uint16_t usual = 0) const;
  auto operator<=>(const Destination&) const = default;
};

inline constexpr uint16_t ssh_port = 22;
inline constexpr uint16_t http_port = 80;
inline constexpr uint16_t https_port = 443;

/// "host", "host:port" or "[address]:port", with the host as parse_host() gives it. A `default_port` of 0
/// makes the port required.
std::optional<Destination> parse_destination(std::string_view text, uint16_t default_port);

/// Checks a host name or an IP address, and gives its one spelling: lower case, without brackets or a final
/// dot, and an address as address_text writes it.
std::optional<std::string> parse_host(std::string_view text);

/// Like parse_host(), but also takes "*.domain".
std::optional<std::string> parse_host_pattern(std::string_view text);

/// Whether the limit allows `host`. If that is a pattern, it must allow every name that the pattern covers.
/// "*.example.com" covers every name below example.com, but not that name.
bool allows_host(const HostLimit& limit, std::string_view host);

/// The host in "scheme://user@host:port/path", where all but the host is optional. Nothing if it is not
/// plain.
std::optional<std::string> host_of(std::string_view address);

/// The host in a URL or in "user@host:path", as git, scp and rsync read them. Nothing for a local path.
std::optional<std::string> host_of_remote_path(std::string_view address);

/// A repository that git reaches through ssh, in the parts that it hands to ssh.
struct SshRemote {
  /// May be empty.
  std::string user;
  /// It may be an alias from the user's ssh configuration. The port is 0 where that decides.
  Destination server;
  std::string path;

  std::string text() const;
  /// Whether no part can pass for an option, or mean something to a shell that ssh starts.
  bool is_well_formed() const;
};

/// Reads "ssh://user@host:port/path" or "user@host:path".
std::optional<SshRemote> parse_ssh_remote(std::string_view url);

/// Whether a host from the functions above is the machine itself, which for a command is the sandbox.
bool is_loopback(std::string_view host);

}  // namespace cordon::policy
