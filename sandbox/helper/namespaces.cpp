#include "namespaces.h"

#include <fcntl.h>
#include <grp.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "base/io.h"
#include "sandbox/channel.h"

namespace cordon::sandbox {
namespace {

Result<> write_proc_file(const char* path, std::string_view text) {
  const Fd file(::open(path, O_WRONLY | O_CLOEXEC));
  if (!file || ::write(file.get(), text.data(), text.size()) < 0) return fail_errno("cannot write {}", path);
  return {};
}

Result<Fd> enter_loopback_network() {
  if (::unshare(CLONE_NEWNET) != 0) return fail_errno("cannot create a network namespace");
  const Fd socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq loopback{};
  std::string_view("lo").copy(loopback.ifr_name, IFNAMSIZ);
  loopback.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  if (!socket || ::ioctl(socket.get(), SIOCSIFFLAGS, &loopback) != 0)
    return fail_errno("cannot bring up loopback");
  Fd handle(::open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC));
  if (!handle) return fail_errno("cannot open the network namespace");
  return handle;
}

Result<Fd> enter_empty_id_map() {
  // A map must have a line, so it has one for an id that no file has.
  constexpr uint32_t unused_id = 4'294'967'293;
  const uid_t user = ::geteuid();
  const gid_t group = ::getegid();
  if (::unshare(CLONE_NEWUSER) != 0) return fail_errno("cannot create a user namespace");
  TRY(write_proc_file("/proc/self/setgroups", "deny"));
  TRY(write_proc_file("/proc/self/uid_map", fmt::format("{} {} 1\n", unused_id, user)));
  TRY(write_proc_file("/proc/self/gid_map", fmt::format("{} {} 1\n", unused_id, group)));
  Fd handle(::open("/proc/self/ns/user", O_RDONLY | O_CLOEXEC));
  if (!handle) return fail_errno("cannot open the user namespace");
  return handle;
}

/// Has a child enter a new namespace and send it back.
Result<Fd> create_in_child(Result<Fd> (&enter)()) {
  const auto channel = TRY(make_channel());
  const pid_t child = TRY(fork_plain());
  if (child == 0) {
    const auto entered = enter();
    const int handle = entered ? entered->get() : -1;
    const auto sent = entered ? send_packet(channel.second.get(), "", std::span(&handle, 1))
                              : send_packet(channel.second.get(), entered.error().message);
    ::_exit(sent ? 0 : 1);
  }
  ::waitpid(child, nullptr, 0);
  Packet packet = TRY(receive_packet(channel.first.get(), MSG_DONTWAIT));
  if (packet.fds.size() != 1) return fail(Code::sandbox_unavailable, "{}", packet.bytes);
  return std::move(packet.fds[0]);
}

}  // namespace

Result<> enter_cell_namespaces() {
  const uid_t user = ::geteuid();
  const gid_t group = ::getegid();
  // Only root can shed its other groups, and only now. EPERM means that it is a container's root, and cannot.
  if (user == 0 && ::setgroups(0, nullptr) != 0 && errno != EPERM)
    return fail_errno("cannot drop root's groups");

  if (::unshare(CLONE_NEWUSER) != 0) return fail_errno("cannot create a user namespace");
  TRY(write_proc_file("/proc/self/setgroups", "deny"));
  TRY(write_proc_file("/proc/self/uid_map", fmt::format("{0} {0} 1\n", user)));
  TRY(write_proc_file("/proc/self/gid_map", fmt::format("{0} {0} 1\n", group)));

  if (::unshare(CLONE_NEWNS | CLONE_NEWIPC) != 0) return fail_errno("cannot create mount and IPC namespaces");
  // A slave still follows the host's unmounts, so the helper does not keep a removable disk busy.
  if (::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0) {
    return fail_errno("cannot separate the mount namespace from the host's");
  }
  return {};
}

Result<Fd> create_loopback_network() {
  return create_in_child(enter_loopback_network);
}

Result<Fd> create_empty_id_map() {
  return create_in_child(enter_empty_id_map);
}

Result<Fd> open_socket_in(int network, int family, bool is_udp) {
  // The daemon names the family. A Unix socket would take it to any path of the host's, in whatever network.
  if (family != AF_INET && family != AF_INET6)
    return std::unexpected(system_error(EAFNOSUPPORT, "cannot open a socket in the cell"));
  if (::setns(network, CLONE_NEWNET) != 0) return fail_errno("cannot enter the cell's network");
  Fd socket(::socket(family, (is_udp ? SOCK_DGRAM : SOCK_STREAM) | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) return fail_errno("cannot open a socket in the cell");
  return socket;
}

Result<pid_t> fork_plain() {
  const pid_t pid = ::fork();
  if (pid < 0) return fail_errno("cannot fork");
  return pid;
}

Result<pid_t> fork_with(int flags) {
  // With no stack, clone(2) behaves as fork does. The helper has one thread and no fork handlers, so going
  // around the C library is safe.
  const long pid = ::syscall(SYS_clone, flags | SIGCHLD, nullptr, nullptr, nullptr, nullptr);
  if (pid < 0) return fail_errno("cannot fork into a namespace");
  return static_cast<pid_t>(pid);
}

}  // namespace cordon::sandbox
