// Parses host names and patterns, finds the host in a URL, and matches one against the other.

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cordon::policy {

/// The host patterns that `network` is limited to. Nothing means every public host.
using HostLimit = std::optional<std::vector<std::string>>;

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

/// Whether a host from the functions above is the machine itself, which for a command is the sandbox.
bool is_loopback(std::string_view host);

}  // namespace cordon::policy
