// One client of the proxy, from its handshake to the end of its connection.

#pragma once

#include <chrono>
#include <expected>
#include <functional>
#include <optional>
#include <string>

#include "base/fd.h"
#include "sandbox/proxy/handshake.h"
#include "sandbox/proxy/sockets.h"

namespace cordon::proxy {

/// A connection that was allowed and made.
struct Link {
  Fd socket;
  /// As it was checked. The client's own spelling goes no further.
  Destination destination;
  /// Set where the socket leads to a further HTTP proxy: whole header lines for it, or none.
  std::optional<std::string> proxy_headers;
};

struct Refusal {
  enum class Kind {
    forbidden,
    unreachable,
    /// An HTTP client is simply disconnected, since any status would look like one from a server that is up.
    nobody_listens,
  };

  Kind kind = Kind::forbidden;
  std::string message;
};

/// Makes every decision, and connects. It may block.
using Dial = std::function<std::expected<Link, Refusal>(const Request&, const Deadline&)>;

/// Serves one client of the proxy to the end: plain HTTP, CONNECT or SOCKS5, told apart by the first byte.
/// `dial` is called at most once, so a connection has one destination. `step_time` bounds the handshake, and
/// then the connecting.
void serve_client(int client, int stop, const Dial& dial,
                  std::chrono::milliseconds step_time = std::chrono::seconds(30));

}  // namespace cordon::proxy
