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
  /// What the user has named as the place of a credential or of a mirror. It may be in a private network.
  std::vector<Destination> users_own;
  /// What `package_registries` opens.
  std::vector<Destination> registries;
  /// Those of `users_own` that have no credential. On a private address they open only as registries.
  std::vector<Destination> mirrors;
  /// The command is in the machine's own network, so the proxy keeps nothing from it.
  bool is_unfiltered = false;
};

enum class HostVerdict {
  /// Its addresses must still pass allows_address.
  allowed,
  /// The same, for requests that only read.
  downloads_only,
  /// The host is the sandbox's own loopback, which needs no permission.
  inside,
  needs_grant,
  needs_operator,
};

/// Decides before any look-up, since a DNS query can itself carry data out.
HostVerdict judge_host(const EgressRules& rules, const Destination& destination);

inline bool is_open(HostVerdict verdict) {
  return verdict == HostVerdict::allowed || verdict == HostVerdict::downloads_only;
}

/// Whether an allowed host may be reached at this address. One that is not public needs --allow-host, since a
/// person who grants a name cannot see where it will point. If --allow-host has the address, any kind is
/// allowed. If it has the host's exact name, private networks are, and for localhost the loopback.
bool allows_address(const EgressRules& rules, const Destination& destination, const Address& address,
                    AddressKind kind);

}  // namespace cordon::policy
