#include "sandbox/proxy/sockets.h"

#include <fcntl.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>

#include "base/io.h"
#include "base/text.h"

namespace cordon::proxy {
namespace {

constexpr size_t ipv4_offset = 12;

union SocketAddress {
  sockaddr_storage storage{};
  sockaddr any;
  sockaddr_in ipv4;
  sockaddr_in6 ipv6;
};

SocketAddress socket_address(const Address& address, uint16_t port) {
  SocketAddress result;
  if (std::memcmp(address.data(), ipv4_loopback.data(), ipv4_offset) == 0) {
    result.ipv4 = {.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&result.ipv4.sin_addr, &address[ipv4_offset], sizeof(in_addr));
  } else {
    result.ipv6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    std::memcpy(&result.ipv6.sin6_addr, address.data(), address.size());
  }
  return result;
}

void add_address(std::vector<Address>& addresses, const sockaddr* from) {
  if (from == nullptr) return;
  Address address = ipv4_loopback;
  if (from->sa_family == AF_INET) {
    std::memcpy(&address[ipv4_offset], &reinterpret_cast<const sockaddr_in*>(from)->sin_addr,
                sizeof(in_addr));
  } else if (from->sa_family == AF_INET6) {
    std::memcpy(address.data(), &reinterpret_cast<const sockaddr_in6*>(from)->sin6_addr, address.size());
  } else {
    return;
  }
  if (std::ranges::count(addresses, address) == 0) addresses.push_back(address);
}

/// 0 for anything but a bound IP socket.
uint16_t port_of(int socket) {
  SocketAddress address;
  socklen_t size = sizeof address;
  if (::getsockname(socket, &address.any, &size) != 0) return 0;
  if (address.any.sa_family == AF_INET) return ntohs(address.ipv4.sin_port);
  return address.any.sa_family == AF_INET6 ? ntohs(address.ipv6.sin6_port) : 0;
}

template <class T>
std::optional<T> socket_option(int socket, int name) {
  T value{};
  socklen_t size = sizeof value;
  if (::getsockopt(socket, SOL_SOCKET, name, &value, &size) != 0) return std::nullopt;
  return value;
}

Result<> wait_for(int socket, short event, const Deadline& deadline) {
  const auto left =
      std::chrono::ceil<std::chrono::milliseconds>(deadline.time - std::chrono::steady_clock::now());
  std::array<pollfd, 2> watched{{{.fd = socket, .events = event}, {.fd = deadline.stop, .events = POLLIN}}};
  retry_interrupted(
      [&] { return ::poll(watched.data(), watched.size(), std::max(static_cast<int>(left.count()), 0)); });
  if (watched[1].revents != 0) return std::unexpected(system_error(ECANCELED, "the port has closed"));
  if (watched[0].revents == 0) return std::unexpected(system_error(ETIMEDOUT, "no answer"));
  return {};
}

Result<Fd> connect_to_one(const Address& address, uint16_t port, const OpenSocket& open,
                          const Deadline& deadline) {
  Fd socket = TRY(open(family_of(address)));
  TRY(start_connecting(socket.get(), address, port));
  TRY(wait_for(socket.get(), POLLOUT, deadline));
  TRY(finish_connecting(socket.get()));
  return socket;
}

}  // namespace

Result<Fd> open_host_socket(int family) {
  Fd socket(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) return fail_errno("cannot open a socket");
  return socket;
}

Result<> bind_to(int socket, const Address& address, uint16_t port) {
  const SocketAddress own = socket_address(address, port);
  if (::bind(socket, &own.any, sizeof own) != 0) return fail_errno("cannot listen on port {}", port);
  return {};
}

Result<uint16_t> listen_on_loopback(int socket, uint16_t port, const Address& address) {
  const int reuse = port != 0 ? 1 : 0;
  ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse);
  TRY(bind_to(socket, address, port));
  if (::listen(socket, SOMAXCONN) != 0) return fail_errno("cannot listen on port {}", port);
  return port_of(socket);
}

Result<> stop_listening(int socket) {
  if (::shutdown(socket, SHUT_RD) != 0) return fail_errno("cannot stop listening");
  return {};
}

Result<std::vector<Address>> resolve(const std::string& name) {
  const addrinfo hints{.ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  if (const int error = ::getaddrinfo(name.c_str(), nullptr, &hints, &list); error != 0)
    return fail(Code::not_found, "cannot resolve {}: {}", name, ::gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(list, ::freeaddrinfo);
  std::vector<Address> addresses;
  for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next)
    add_address(addresses, entry->ai_addr);
  return addresses;
}

Result<std::vector<Address>> own_addresses() {
  ifaddrs* list = nullptr;
  if (::getifaddrs(&list) != 0) return fail_errno("cannot list this machine's addresses");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(list, ::freeifaddrs);
  std::vector<Address> addresses;
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next)
    add_address(addresses, entry->ifa_addr);
  return addresses;
}

Result<bool> is_listening_on(uint16_t port) {
  const Fd folder(::open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return fail_errno("cannot list the daemon's sockets");
  const Fd sample = TRY(open_host_socket(AF_INET));
  // Before Linux 5.14 there is no cookie, and listeners in the sandbox's network count too.
  const auto network = socket_option<uint64_t>(sample.get(), SO_NETNS_COOKIE);
  const auto names = TRY(list_names(folder.get()));
  return std::ranges::any_of(names, [&](const std::string& name) {
    const int fd = parse_integer<int>(name).value_or(-1);
    return port_of(fd) == port && socket_option<int>(fd, SO_ACCEPTCONN) == 1 &&
           socket_option<uint64_t>(fd, SO_NETNS_COOKIE) == network;
  });
}

int family_of(const Address& address) {
  return socket_address(address, 0).any.sa_family;
}

Result<> start_connecting(int socket, const Address& address, uint16_t port) {
  const SocketAddress target = socket_address(address, port);
  if (::connect(socket, &target.any, sizeof target) != 0 && errno != EINPROGRESS)
    return fail_errno("cannot connect");
  return {};
}

Result<> finish_connecting(int socket) {
  const int error = socket_option<int>(socket, SO_ERROR).value_or(EIO);
  if (error != 0) return std::unexpected(system_error(error, "cannot connect"));
  return {};
}

Result<Fd> connect_to(std::span<const Address> addresses, uint16_t port, const OpenSocket& open,
                      const Deadline& deadline) {
  std::optional<Error> first_error;
  for (; !addresses.empty(); addresses = addresses.subspan(1)) {
    // One that stays silent leaves time for the rest.
    Deadline share = deadline;
    if (addresses.size() > 1) share.time -= (deadline.time - std::chrono::steady_clock::now()) / 2;
    auto socket = connect_to_one(addresses.front(), port, open, share);
    if (socket) return socket;
    first_error = first_error.value_or(socket.error());
  }
  return std::unexpected(first_error.value_or(system_error(EHOSTUNREACH, "cannot connect")));
}

Result<> receive_more(int socket, std::string& bytes, const Deadline& deadline) {
  std::array<char, 16 * kib> buffer{};
  for (;;) {
    TRY(wait_for(socket, POLLIN, deadline));
    const ssize_t count = ::recv(socket, buffer.data(), buffer.size(), 0);
    if (count < 0 && errno == EAGAIN) continue;
    if (count <= 0) return std::unexpected(system_error(count < 0 ? errno : ECONNRESET, "cannot receive"));
    bytes.append(buffer.data(), count);
    return {};
  }
}

Result<> send_all(int socket, std::string_view bytes, const Deadline& deadline) {
  while (!bytes.empty()) {
    TRY(wait_for(socket, POLLOUT, deadline));
    const ssize_t count = ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN) return fail_errno("cannot send");
    if (count > 0) bytes.remove_prefix(count);
  }
  return {};
}

}  // namespace cordon::proxy
