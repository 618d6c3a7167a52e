// Decides which hosts and addresses a command may connect to. The proxy asks for each connection.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policy/addresses.h"
#include "policy/hosts.h"

namespace cordon::policy {

/// In --allow-host, stands for every public host. With it, the operator can add a private host without
/// shutting out all others.
inline constexpr std::string_view every_public_host = "*";

/// Where one command may connect. Patterns come from parse_host_pattern.
struct EgressRules {
  bool has_network = false;
  HostLimit granted;
  /// --allow-host. When there are any, nothing else is reached, whatever was granted.
  std::vector<std::string> operator_hosts;
};

enum class HostVerdict {
  /// Its addresses must still pass allows_address.
  allowed,
  /// The host is the sandbox's own loopback, which needs no permission.
  inside,
  needs_grant,
  needs_operator,
};

/// Decides before any look-up, since a DNS query can itself carry data out. `host` comes from parse_host.
HostVerdict judge_host(const EgressRules& rules, std::string_view host);

/// Whether an allowed host may be reached at this address. One that is not public needs --allow-host, since a
/// person who grants a name cannot see where it will point. If --allow-host has the address, any kind is
/// allowed. If it has the host's exact name, private networks are, and for localhost the loopback.
bool allows_address(const EgressRules& rules, std::string_view host, const Address& address,
                    AddressKind kind);

}  // namespace cordon::policy
