#include "syscall_probes.h"

#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <stdexcept>

#include <fmt/format.h>

namespace cordon {
namespace {

struct Probe {
  std::string_view family;
  long number;
  std::array<long, 3> arguments;
  int error;
};

// The arguments are invalid on purpose. Unconfined, the kernel refuses each with an error of its own, which
// shows that the call was reached and does nothing to the machine.
constexpr long bad = -1;
constexpr long high_bits = 1L << 32;
constexpr long bad_socket_flags = 0x100;
constexpr auto probes = std::to_array<Probe>({
    {"namespaces", SYS_unshare, {bad}, EPERM},
    {"namespaces", SYS_clone, {CLONE_NEWUSER | CLONE_FS}, EPERM},
    {"namespaces", SYS_clone3, {0, 0}, ENOSYS},
    {"namespaces", SYS_setns, {bad}, EPERM},
    {"mounts", SYS_mount, {bad, bad, bad}, EPERM},
    {"mounts", SYS_open_tree, {bad, bad, bad}, EPERM},
    {"mounts", SYS_mount_setattr, {bad, bad, bad}, EPERM},
    {"mounts", SYS_chroot, {bad}, EPERM},
    {"bpf", SYS_bpf, {bad}, ENOSYS},
    {"io_uring", SYS_io_uring_setup, {0, bad}, ENOSYS},
    {"perf", SYS_perf_event_open, {bad}, ENOSYS},
    {"userfaultfd", SYS_userfaultfd, {bad}, ENOSYS},
    {"keyrings", SYS_keyctl, {bad}, ENOSYS},
    {"keyrings", SYS_add_key, {bad}, ENOSYS},
    {"modules", SYS_finit_module, {bad, bad, bad}, ENOSYS},
    {"handles", SYS_open_by_handle_at, {bad, bad}, ENOSYS},
    {"handles", SYS_pidfd_getfd, {bad}, ENOSYS},
    {"terminal", SYS_ioctl, {bad, TIOCSTI}, EPERM},
    {"terminal", SYS_ioctl, {bad, TIOCSTI | high_bits}, EPERM},
    {"terminal", SYS_ioctl, {bad, TIOCLINUX}, EPERM},
    {"terminal", SYS_ioctl, {bad, TIOCSETD}, EPERM},
    {"sockets", SYS_socket, {AF_VSOCK, bad_socket_flags}, EAFNOSUPPORT},
    {"sockets", SYS_socket, {AF_VSOCK | high_bits, bad_socket_flags}, EAFNOSUPPORT},
    {"sockets", SYS_socket, {AF_PACKET, bad_socket_flags}, EAFNOSUPPORT},
    {"sockets", SYS_socket, {AF_ALG, bad_socket_flags}, EAFNOSUPPORT},
    {"sockets", SYS_socket, {AF_KEY, bad_socket_flags}, EAFNOSUPPORT},
    {"sockets", SYS_socket, {AF_NETLINK, bad_socket_flags, NETLINK_NETFILTER}, EPROTONOSUPPORT},
    {"sockets", SYS_socket, {AF_INET, bad_socket_flags, IPPROTO_SCTP}, EPROTONOSUPPORT},
});

}  // namespace

std::string reach_kernel_script(std::string_view family) {
  std::string calls;
  for (const Probe& probe : probes) {
    if (probe.family != family) continue;
    calls += fmt::format(
        "libc.syscall(*map(ctypes.c_long, [{}, {}, 0, 0, 0]))\nif ctypes.get_errno() not in ({}, {}): "
        "exit(0)\n",
        probe.number, fmt::join(probe.arguments, ", "), probe.error,
        // The landlock tier refuses all sockets with this, and its filter answers first.
        probe.number == SYS_socket ? EACCES : probe.error);
  }
  if (calls.empty()) throw std::invalid_argument("no such family of system calls");
  return "/usr/bin/python3 - <<'END'\nimport ctypes\nlibc = ctypes.CDLL(None, use_errno=True)\n" + calls +
         "print('refused'); exit(1)\nEND";
}

}  // namespace cordon
