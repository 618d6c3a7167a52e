#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/fd.h"

namespace cordon::protocol {

/// An IPv4 or IPv6 address and a port.
union SocketAddress {
  sockaddr_in6 v6;
  sockaddr_in v4;
  sockaddr any;

  bool is_v6() const { return any.sa_family == AF_INET6; }
  uint16_t port() const { return ntohs(is_v6() ? v6.sin6_port : v4.sin_port); }
  bool is_loopback() const;
  /// As in a URL: "127.0.0.1" or "[::1]".
  std::string host() const;
  /// Without brackets, and an IPv4 address that is mapped into IPv6 as IPv4.
  std::string ip() const;
};

/// An IP address, with or without brackets. One that is mapped into IPv6 comes back as IPv4.
std::optional<SocketAddress> parse_address(std::string_view text);

/// Takes an address, with or without brackets, or a name. A name's IPv4 address is preferred.
Result<SocketAddress> resolve_address(std::string host, uint16_t port);

/// A listening socket that does not block.
Result<Fd> listen_on(const SocketAddress& address);

/// The same from a socket that someone else made, which must be a listening TCP socket.
Result<Fd> adopt_listener(int socket);

Result<SocketAddress> local_address(int socket);
Result<SocketAddress> peer_address(int socket);

}  // namespace cordon::protocol
