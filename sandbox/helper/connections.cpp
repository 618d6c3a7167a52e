#include "connections.h"

#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <set>

#include "base/io.h"
#include "base/text.h"
#include "tree.h"

namespace cordon::sandbox {
namespace {

/// It also finds an IPv6 socket that is connected to an IPv4 address, as Java's are.
std::optional<uint64_t> inode_from_sock_diag(const Connection& connection) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } question{{.nlmsg_len = sizeof question, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
             {.sdiag_family = AF_INET,
              .sdiag_protocol = IPPROTO_TCP,
              .idiag_states = ~0U,
              .id = {.idiag_sport = connection.client.port,
                     .idiag_dport = connection.server.port,
                     .idiag_src = {connection.client.address},
                     .idiag_dst = {connection.server.address},
                     .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  // The kernel has answered by the time that send() returns.
  const Fd netlink(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG));
  if (!netlink || ::send(netlink.get(), &question, sizeof question, 0) < 0 ||
      ::recv(netlink.get(), &answer, sizeof answer, 0) != sizeof answer ||
      answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) {
    return std::nullopt;
  }
  // Where the connection is gone, the kernel gives a listener on the client's port.
  return answer.body.id.idiag_dport == connection.server.port ? answer.body.idiag_inode : 0;
}

/// Calls `visit` with the local address and the inode of each socket whose line in a table such as
/// /proc/net/tcp holds `mark`. It takes milliseconds.
void for_each_socket(const char* file, std::string_view mark,
                     const std::function<void(std::string_view local, uint64_t inode)>& visit) {
  constexpr size_t inode_field = 9;
  const std::string table = read_file_at(AT_FDCWD, file, 64 * mib).value_or("");
  for (const std::string_view line : split(table, '\n')) {
    if (!line.contains(mark)) continue;
    auto fields = split(line, ' ');
    std::erase(fields, "");
    if (fields.size() > inode_field)
      visit(fields[1], parse_integer<uint64_t>(fields[inode_field]).value_or(0));
  }
}

/// For a kernel without sock_diag, and a service that may not use netlink.
uint64_t inode_from_proc(const Connection& connection) {
  const std::string mapped = fmt::format("{:016X}{:08X}", 0, htonl(0xFFFF));
  for (const auto& [file, prefix] :
       {std::pair("/proc/net/tcp", ""), std::pair("/proc/net/tcp6", mapped.c_str())}) {
    const std::string ends =
        fmt::format(": {0}{1:08X}:{2:04X} {0}{3:08X}:{4:04X} ", prefix, connection.client.address,
                    ntohs(connection.client.port), connection.server.address, ntohs(connection.server.port));
    uint64_t found = 0;
    for_each_socket(file, ends, [&](std::string_view /*local*/, uint64_t inode) { found = inode; });
    if (found != 0) return found;
  }
  return 0;
}

void add_socket_inodes(pid_t task, std::set<uint64_t>& inodes) {
  constexpr std::string_view prefix = "socket:[";
  const Fd folder(::open(fmt::format("/proc/{}/fd", task).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  for (const std::string& name : list_names(folder.get()).value_or(std::vector<std::string>())) {
    std::array<char, 64> buffer{};
    if (::readlinkat(folder.get(), name.c_str(), buffer.data(), buffer.size() - 1) <= 0) continue;
    const std::string_view link = buffer.data();
    if (!link.starts_with(prefix)) continue;
    if (const auto inode =
            parse_integer<uint64_t>(link.substr(prefix.size(), link.size() - prefix.size() - 1)))
      inodes.insert(*inode);
  }
}

}  // namespace

bool command_holds(const Connection& connection) {
  const std::optional<uint64_t> known = inode_from_sock_diag(connection);
  const uint64_t inode = known ? *known : inode_from_proc(connection);
  if (inode == 0) return false;
  std::set<uint64_t> held;
  const auto holds = [&](pid_t task) {
    add_socket_inodes(task, held);
    return held.contains(inode);
  };
  if (std::ranges::any_of(tree_processes(), holds)) return true;
  // A walk can miss a process while its siblings come and go, and a thread can have descriptors of its own.
  return std::ranges::any_of(tree_processes(),
                             [&](pid_t process) { return std::ranges::any_of(threads_of(process), holds); });
}

std::vector<uint16_t> listening_ports() {
  constexpr size_t max_ports = 16;
  // The far end's port is 0, and the state is TCP_LISTEN.
  constexpr std::string_view listening = ":0000 0A ";
  std::set<uint64_t> held;
  for (const pid_t process : tree_processes()) add_socket_inodes(process, held);
  if (held.empty()) return {};
  std::set<uint16_t> found;
  for (const char* file : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    for_each_socket(file, listening, [&](std::string_view local, uint64_t inode) {
      const auto port = parse_integer<uint16_t>(local.substr(local.find(':') + 1), 16);
      if (port && held.contains(inode)) found.insert(*port);
    });
  }
  std::vector<uint16_t> ports(found.begin(), found.end());
  ports.resize(std::min(ports.size(), max_ports));
  return ports;
}

}  // namespace cordon::sandbox
