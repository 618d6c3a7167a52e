// Choosing the addresses to which a connection may go, once its host is allowed.

#pragma once

#include <expected>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "policy/egress.h"
#include "sandbox/proxy/sockets.h"
#include "sandbox/proxy/upstream.h"

namespace cordon::proxy {

struct Route {
  /// Of the destination, or of the machine's own proxy. Nothing may look the name up again.
  std::vector<Address> addresses;
  uint16_t port = 0;
  /// Set where they lead to that proxy: whole header lines for it, or none.
  std::optional<std::string> proxy_headers;
  /// The destination may be this machine, so its port must not be Cordon's own.
  bool is_local = false;
};

struct NoRoute {
  std::string evidence;
  /// Empty where the destination is allowed, and only out of reach.
  std::string fix;
};

/// It blocks while names are looked up.
std::expected<Route, NoRoute> find_route(const policy::EgressRules& rules, const Variables& variables,
                                         const policy::Destination& destination, bool is_tunnel);

NoRoute left_to_the_operator(std::string_view host);
NoRoute cordons_own_port(const policy::Destination& destination);

}  // namespace cordon::proxy
