#include "protocol/sockets.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>

#include <array>
#include <cstring>
#include <memory>

#include "base/text.h"

namespace cordon::protocol {

bool SocketAddress::is_loopback() const {
  if (!is_v6()) return ntohl(v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
  return IN6_IS_ADDR_LOOPBACK(&v6.sin6_addr);
}

std::string SocketAddress::host() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (!is_v6()) return ::inet_ntop(AF_INET, &v4.sin_addr, text.data(), text.size());
  return fmt::format("[{}]", ::inet_ntop(AF_INET6, &v6.sin6_addr, text.data(), text.size()));
}

Result<SocketAddress> resolve_address(std::string host, uint16_t port) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first)) {
    return fail(Code::invalid_argument, "cannot find the host \"{}\": {}", excerpt(host),
                ::gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  const addrinfo* chosen = first;
  while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (chosen == nullptr) chosen = first;

  SocketAddress address{};
  std::memcpy(&address, chosen->ai_addr, std::min<size_t>(chosen->ai_addrlen, sizeof address));
  return address;
}

Result<Fd> listen_on(const SocketAddress& address) {
  Fd listener(::socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int on = 1;
  // Accepted sockets inherit TCP_NODELAY.
  if (listener && ::setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
      ::setsockopt(listener.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
      ::bind(listener.get(), &address.any, sizeof address) == 0 && ::listen(listener.get(), SOMAXCONN) == 0) {
    return listener;
  }
  const int number = errno;
  Error error = system_error(number, fmt::format("cannot listen on {}:{}", address.host(), address.port()));
  if (number == EADDRINUSE || number == EACCES) error.message += "; choose another --port";
  return std::unexpected(std::move(error));
}

Result<SocketAddress> local_address(int socket) {
  SocketAddress address{};
  socklen_t size = sizeof address;
  if (::getsockname(socket, &address.any, &size) != 0) return fail_errno("cannot get a socket's address");
  return address;
}

Result<SocketAddress> peer_address(int socket) {
  SocketAddress address{};
  socklen_t size = sizeof address;
  if (::getpeername(socket, &address.any, &size) != 0) return fail_errno("cannot get the client's address");
  return address;
}

}  // namespace cordon::protocol
