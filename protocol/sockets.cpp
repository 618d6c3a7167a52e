#include "protocol/sockets.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>

#include <array>
#include <cstring>
#include <memory>

#include "base/io.h"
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

std::string SocketAddress::ip() const {
  if (!is_v6()) return host();
  std::array<char, INET6_ADDRSTRLEN> text{};
  const bool mapped = IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr);
  return ::inet_ntop(mapped ? AF_INET : AF_INET6, &v6.sin6_addr.s6_addr[mapped ? 12 : 0], text.data(),
                     text.size());
}

std::optional<SocketAddress> parse_address(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  std::string bare(text);
  SocketAddress address{};
  if (::inet_pton(AF_INET6, bare.c_str(), &address.v6.sin6_addr) == 1) {
    address.v6.sin6_family = AF_INET6;
    if (!IN6_IS_ADDR_V4MAPPED(&address.v6.sin6_addr)) return address;
    bare = address.ip();
  }
  address.v4 = {.sin_family = AF_INET};
  if (::inet_pton(AF_INET, bare.c_str(), &address.v4.sin_addr) == 1) return address;
  return std::nullopt;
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

Result<Fd> adopt_listener(int socket) {
  const auto option = [&](int name) {
    int value = 0;
    socklen_t size = sizeof value;
    return ::getsockopt(socket, SOL_SOCKET, name, &value, &size) == 0 ? value : 0;
  };
  const int family = option(SO_DOMAIN);
  if ((family != AF_INET && family != AF_INET6) || option(SO_PROTOCOL) != IPPROTO_TCP ||
      option(SO_ACCEPTCONN) == 0) {
    return fail(Code::invalid_argument,
                "the socket that was passed in is not a listening TCP socket; give ListenStream= an address "
                "and a port, with Accept=no");
  }
  Fd listener = TRY(duplicate(socket));
  TRY(set_nonblocking(listener.get()));
  const int on = 1;
  if (::setsockopt(listener.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0) {
    return fail_errno("cannot set up the socket that was passed in");
  }
  return listener;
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
