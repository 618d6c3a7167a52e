// The proxy variables that the daemon was given, and those that it gives to commands. All of it is pure.

#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/error.h"
#include "commands/layer.h"
#include "sandbox/proxy/handshake.h"

namespace cordon::network {

using commands::Variables;

/// Points a command's programs at its proxy port, leaving the sandbox's loopback direct.
void point_at_proxy(Variables& variables, uint16_t port, bool has_network);

/// For a command in the host's network: the daemon's proxy variables, but none that holds credentials.
Variables shareable_proxy_variables(const Variables& daemon);

/// The proxy that the daemon itself was told to use.
struct Upstream {
  proxy::Destination address;
  /// Its credentials as a whole header line, or empty.
  std::string headers;
};

/// Nothing for a direct connection. `destination` has a host from policy::parse_host. A variable that cannot
/// be used is an error rather than a reason to go direct, and the message never quotes it.
Result<std::optional<Upstream>> upstream_for(const Variables& daemon, const proxy::Destination& destination,
                                             bool is_tunnel);

}  // namespace cordon::network
