// Deciding whether a command may reach a host, and connecting to it.

#pragma once

#include <memory>

#include "proxy.h"
#include "sandbox/proxy/formats/http.h"

namespace cordon::proxy {

/// Not a status of HTTP. The client is simply disconnected, since any status would look like one from a
/// server that is up.
inline constexpr int nobody_listens = -1;

/// Fails, and tells the daemon why, unless the command may reach it in some way.
Task<policy::HostVerdict> admit(Proxy& proxy, Connection& connection, const Destination& destination);

/// Has the result ask for `network` there, and fails with `message`.
Task<> refuse_for_a_grant(Proxy& proxy, Connection& connection, const Destination& destination,
                          std::string message);

struct Link {
  std::unique_ptr<Stream> stream;
  /// Set where requests go to the machine's own proxy as they are: whole header lines for it, or none.
  std::optional<std::string> proxy_headers;
};

enum class Carrying {
  plain_requests,
  /// The client's own bytes.
  anything,
  /// The proxy's own TLS, with the server's certificate checked.
  tls,
};

/// For a host that admit() has let through, or that a registry has named.
Task<Link> dial(Proxy& proxy, Connection& connection, const Destination& destination, Carrying carrying);

/// False if the stream ends before the first byte. What is malformed fails with `status`.
Task<bool> read_head(Stream& stream, MessageReader& reader, int status);
/// Appends at least a byte, unless the message ends first.
Task<> read_body(Stream& stream, MessageReader& reader, std::string& body, int status);

}  // namespace cordon::proxy
