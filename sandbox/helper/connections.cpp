#include "connections.h"

#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <optional>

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

/// For a kernel without sock_diag, and a service that may not use netlink. It takes milliseconds.
uint64_t inode_from_proc(const Connection& connection) {
  constexpr size_t inode_field = 9;
  const std::string mapped = fmt::format("{:016X}{:08X}", 0, htonl(0xFFFF));
  for (const auto& [file, prefix] :
       {std::pair("/proc/net/tcp", ""), std::pair("/proc/net/tcp6", mapped.c_str())}) {
    const std::string ends =
        fmt::format(": {0}{1:08X}:{2:04X} {0}{3:08X}:{4:04X} ", prefix, connection.client.address,
                    ntohs(connection.client.port), connection.server.address, ntohs(connection.server.port));
    const std::string table = read_file_at(AT_FDCWD, file, 64 * mib).value_or("");
    for (const std::string_view line : split(table, '\n')) {
      if (!line.contains(ends)) continue;
      auto fields = split(line, ' ');
      std::erase(fields, "");
      if (fields.size() > inode_field) return parse_integer<uint64_t>(fields[inode_field]).value_or(0);
    }
  }
  return 0;
}

bool has_open(pid_t task, std::string_view link) {
  const Fd folder(::open(fmt::format("/proc/{}/fd", task).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return std::ranges::any_of(
      list_names(folder.get()).value_or(std::vector<std::string>()), [&](const std::string& name) {
        std::array<char, 64> target{};
        return ::readlinkat(folder.get(), name.c_str(), target.data(), target.size() - 1) > 0 &&
               target.data() == link;
      });
}

}  // namespace

bool command_holds(const Connection& connection) {
  const std::optional<uint64_t> known = inode_from_sock_diag(connection);
  const uint64_t inode = known ? *known : inode_from_proc(connection);
  if (inode == 0) return false;
  const std::string link = fmt::format("socket:[{}]", inode);
  const auto holds = [&](pid_t task) { return has_open(task, link); };
  if (std::ranges::any_of(tree_processes(), holds)) return true;
  // A walk can miss a process while its siblings come and go, and a thread can have descriptors of its own.
  return std::ranges::any_of(tree_processes(),
                             [&](pid_t process) { return std::ranges::any_of(threads_of(process), holds); });
}

}  // namespace cordon::sandbox
