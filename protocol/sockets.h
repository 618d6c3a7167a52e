// TCP addresses and listening sockets, and which local user owns the other end of a connection.

#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/types.h>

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

/// Like listen_on(), for a socket that someone else made. It must be a listening TCP socket.
Result<Fd> adopt_listener(int socket);

Result<SocketAddress> local_address(int socket);
Result<SocketAddress> peer_address(int socket);

/// Fails unless this process's user, or the one who started it, owns the other end of `socket`. TCP carries
/// no credentials, but the kernel knows the owner of each socket on this machine.
Result<> check_same_user(int socket);

// The owner of the socket at `client` that is connected to `server`. Both fail for a socket that its
// process has closed, which the kernel may report as root's.
Result<uid_t> owner_from_sock_diag(const SocketAddress& client, const SocketAddress& server);
/// For kernels without sock_diag, and services that may not use netlink. It is much slower.
Result<uid_t> owner_from_proc(const SocketAddress& client, const SocketAddress& server);

}  // namespace cordon::protocol
