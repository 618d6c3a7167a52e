// Serving HTTP requests: judging each one, adding the credential, and forwarding it.

#pragma once

#include <optional>

#include "forwarding.h"

namespace cordon::proxy {

/// Where requests go.
struct Site {
  Destination destination;
  bool is_tls = false;

  std::string url() const;
  bool operator==(const Site&) const = default;
};

/// Serves `first` and those that follow it. Inside a tunnel they must all be for its `site`. Otherwise each
/// has a whole URL.
Task<> serve_requests(Proxy& proxy, Connection& connection, Stream& client, Request& first,
                      const std::optional<Site>& site);

}  // namespace cordon::proxy
