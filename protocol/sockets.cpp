#include "protocol/sockets.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netdb.h>
#include <netinet/tcp.h>

#include <array>
#include <cstring>
#include <memory>

#include "base/io.h"
#include "base/text.h"

namespace cordon::protocol {
namespace {

/// Read before main(), because a daemon started as root goes on to become the workspace's owner.
const uid_t starting_user = ::geteuid();

using AddressWords = std::array<uint32_t, 4>;

AddressWords words_of(const SocketAddress& address) {
  AddressWords words{address.v4.sin_addr.s_addr};
  if (address.is_v6()) std::memcpy(words.data(), &address.v6.sin6_addr, sizeof words);
  return words;
}

std::unexpected<Error> no_open_peer() {
  return fail(Code::not_found, "no process on this machine holds the other end");
}

/// An address as /proc/net/tcp prints it, or tcp6, which also lists IPv6 sockets that speak IPv4.
std::string proc_endpoint(const SocketAddress& address, bool in_tcp6) {
  AddressWords words = words_of(address);
  if (!in_tcp6) return fmt::format("{:08X}:{:04X}", words[0], address.port());
  if (!address.is_v6()) words = {0, 0, htonl(0xFFFF), words[0]};
  return fmt::format("{:08X}{:08X}{:08X}{:08X}:{:04X}", words[0], words[1], words[2], words[3],
                     address.port());
}

std::vector<std::string_view> proc_fields(std::string_view line) {
  std::vector<std::string_view> fields = split(trim(line), ' ');
  std::erase(fields, "");
  return fields;
}

Result<uid_t> owner_in_table(bool tcp6, const SocketAddress& client, const SocketAddress& server) {
  const std::string table = TRY(read_file_at(AT_FDCWD, tcp6 ? "/proc/net/tcp6" : "/proc/net/tcp", 64 * mib));
  const std::string ends = fmt::format(": {} {} ", proc_endpoint(client, tcp6), proc_endpoint(server, tcp6));
  constexpr size_t uid_field = 7;
  constexpr size_t inode_field = 9;
  for (const std::string_view line : split(table, '\n')) {
    if (!line.contains(ends)) continue;
    const std::vector<std::string_view> fields = proc_fields(line);
    if (fields.size() <= inode_field || fields[inode_field] == "0") continue;
    if (const auto owner = parse_integer<uid_t>(fields[uid_field])) return *owner;
  }
  return no_open_peer();
}

/// In a user namespace, every user who is not mapped shows as one and the same id.
bool may_be_unmapped(uid_t user) {
  static const std::optional<uid_t> shared_id = []() -> std::optional<uid_t> {
    const std::string map = read_file_at(AT_FDCWD, "/proc/self/uid_map", mib).value_or("");
    if (proc_fields(map) == std::vector<std::string_view>{"0", "0", "4294967295"}) return std::nullopt;
    const std::string overflow = read_file_at(AT_FDCWD, "/proc/sys/kernel/overflowuid", kib).value_or("");
    return parse_integer<uid_t>(trim(overflow)).value_or(65534);
  }();
  return user == shared_id;
}

}  // namespace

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

Result<uid_t> owner_from_sock_diag(const SocketAddress& client, const SocketAddress& server) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } question{{.nlmsg_len = sizeof question, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
             {.sdiag_family = static_cast<uint8_t>(client.any.sa_family),
              .sdiag_protocol = IPPROTO_TCP,
              .idiag_states = ~0U}};
  inet_diag_sockid& wanted = question.body.id;
  wanted.idiag_sport = htons(client.port());
  wanted.idiag_dport = htons(server.port());
  std::memcpy(wanted.idiag_src, words_of(client).data(), sizeof wanted.idiag_src);
  std::memcpy(wanted.idiag_dst, words_of(server).data(), sizeof wanted.idiag_dst);
  wanted.idiag_cookie[0] = wanted.idiag_cookie[1] = INET_DIAG_NOCOOKIE;

  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  sockaddr_nl sender{};
  socklen_t sender_size = sizeof sender;
  // The kernel has answered by the time that send() returns.
  const Fd netlink(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG));
  if (!netlink || ::send(netlink.get(), &question, sizeof question, 0) < 0) {
    return fail_errno("cannot ask sock_diag");
  }
  const ssize_t size = ::recvfrom(netlink.get(), &answer, sizeof answer, 0,
                                  reinterpret_cast<sockaddr*>(&sender), &sender_size);
  // A kernel without the module for TCP answers as it does for a socket that it cannot find.
  if (size != sizeof answer || sender.nl_pid != 0 || answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
    return fail(Code::internal_error, "sock_diag has no answer");
  // Where the connection is gone the kernel gives a listener on the client's port, which has no far end.
  if (answer.body.id.idiag_dport != wanted.idiag_dport || answer.body.idiag_inode == 0) return no_open_peer();
  return answer.body.idiag_uid;
}

Result<uid_t> owner_from_proc(const SocketAddress& client, const SocketAddress& server) {
  if (!client.is_v6()) {
    if (const Result<uid_t> owner = owner_in_table(false, client, server)) return owner;
  }
  return owner_in_table(true, client, server);
}

Result<> check_same_user(int socket) {
  const SocketAddress client = TRY(peer_address(socket));
  const SocketAddress server = TRY(local_address(socket));
  Result<uid_t> owner = owner_from_sock_diag(client, server);
  // The tables take milliseconds to read, which every client that has hung up would cost the others. So they
  // are read only where sock_diag does not know our own end either.
  if (!owner && owner.error().code != Code::not_found && !owner_from_sock_diag(server, client))
    owner = owner_from_proc(client, server);
  if (!owner) return fail(Code::permission_denied, "the client's user is unknown: {}", owner.error().message);
  if ((*owner == ::geteuid() || *owner == starting_user) && !may_be_unmapped(*owner)) return {};
  return fail(Code::permission_denied, "the client runs as another user (uid {})", *owner);
}

}  // namespace cordon::protocol
