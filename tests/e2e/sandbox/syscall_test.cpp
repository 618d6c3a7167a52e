#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <array>

#include <fmt/format.h>

#include "base/text.h"
#include "support/sandbox_fixture.h"

namespace cordon {
namespace {

struct Probe {
  const char* name;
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
    {"unshare", SYS_unshare, {bad}, EPERM},
    {"clone", SYS_clone, {CLONE_NEWUSER | CLONE_FS}, EPERM},
    {"clone3", SYS_clone3, {0, 0}, ENOSYS},
    {"setns", SYS_setns, {bad}, EPERM},
    {"mount", SYS_mount, {bad, bad, bad}, EPERM},
    {"open_tree", SYS_open_tree, {bad, bad, bad}, EPERM},
    {"mount_setattr", SYS_mount_setattr, {bad, bad, bad}, EPERM},
    {"chroot", SYS_chroot, {bad}, EPERM},
    {"bpf", SYS_bpf, {bad}, ENOSYS},
    {"io_uring_setup", SYS_io_uring_setup, {0, bad}, ENOSYS},
    {"perf_event_open", SYS_perf_event_open, {bad}, ENOSYS},
    {"userfaultfd", SYS_userfaultfd, {bad}, ENOSYS},
    {"keyctl", SYS_keyctl, {bad}, ENOSYS},
    {"add_key", SYS_add_key, {bad}, ENOSYS},
    {"finit_module", SYS_finit_module, {bad, bad, bad}, ENOSYS},
    {"open_by_handle_at", SYS_open_by_handle_at, {bad, bad}, ENOSYS},
    {"pidfd_getfd", SYS_pidfd_getfd, {bad}, ENOSYS},
    {"TIOCSTI", SYS_ioctl, {bad, TIOCSTI}, EPERM},
    {"TIOCSTI with high bits", SYS_ioctl, {bad, TIOCSTI | high_bits}, EPERM},
    {"TIOCLINUX", SYS_ioctl, {bad, TIOCLINUX}, EPERM},
    {"TIOCSETD", SYS_ioctl, {bad, TIOCSETD}, EPERM},
    {"AF_VSOCK", SYS_socket, {AF_VSOCK, bad_socket_flags}, EAFNOSUPPORT},
    {"AF_VSOCK with high bits", SYS_socket, {AF_VSOCK | high_bits, bad_socket_flags}, EAFNOSUPPORT},
    {"AF_PACKET", SYS_socket, {AF_PACKET, bad_socket_flags}, EAFNOSUPPORT},
    {"AF_ALG", SYS_socket, {AF_ALG, bad_socket_flags}, EAFNOSUPPORT},
    {"AF_KEY", SYS_socket, {AF_KEY, bad_socket_flags}, EAFNOSUPPORT},
    {"netfilter", SYS_socket, {AF_NETLINK, bad_socket_flags, NETLINK_NETFILTER}, EPROTONOSUPPORT},
    {"SCTP", SYS_socket, {AF_INET, bad_socket_flags, IPPROTO_SCTP}, EPROTONOSUPPORT},
});

std::string probe_script() {
  std::string script =
      "/usr/bin/python3 - <<'END'\nimport ctypes\nlibc = ctypes.CDLL(None, use_errno=True)\n";
  for (const Probe& probe : probes) {
    script +=
        fmt::format("libc.syscall(*map(ctypes.c_long, [{}, {}, 0, 0, 0])); print(ctypes.set_errno(0))\n",
                    probe.number, fmt::join(probe.arguments, ", "));
  }
  return script + "END";
}

TEST_P(EveryMode, DangerousSystemCallsNeverReachTheKernel) {
  const std::string inside_text = expect_works(probe_script());
  const std::string outside_text = project.sh(probe_script());
  const auto confined = split(inside_text, '\n');
  const auto free = split(outside_text, '\n');
  ASSERT_EQ(confined.size(), probes.size() + 1);
  for (size_t i = 0; i < probes.size(); ++i) {
    const Probe& probe = probes.at(i);
    EXPECT_EQ(parse_integer<int>(confined[i]), probe.error) << probe.name;
    // A kernel may be built without a whole subsystem, and then says ENOSYS too.
    const bool optional =
        probe.error == ENOSYS && probe.number != SYS_clone3 && probe.number != SYS_pidfd_getfd;
    if (!optional) {
      EXPECT_NE(parse_integer<int>(free[i]), probe.error) << probe.name;
    }
  }
}

#ifdef __x86_64__
TEST_F(Sandbox, AForeignAbiEndsTheProcess) {
  project.write("x32.c", "#include <unistd.h>\nint main(void) { syscall(0x40000000 | 39); return 0; }\n");
  project.sh("gcc x32.c -o x32");
  expect_stopped("ulimit -c 0; ./x32");
}
#endif

TEST_F(Sandbox, ACommandIsTwoLandlockDomainsDeep) {
  // The kernel stacks at most 16 domains, so counting how many more fit shows those of init and the command.
  const std::string count_room =
      fmt::format(R"(/usr/bin/python3 - <<'END'
import ctypes
libc = ctypes.CDLL(None)
libc.prctl({}, 1, 0, 0, 0)
ruleset = libc.syscall({}, ctypes.byref(ctypes.c_uint64(1)), 8, 0)
print(sum(libc.syscall({}, ruleset, 0) == 0 for _ in range(20)))
END)",
                  PR_SET_NO_NEW_PRIVS, SYS_landlock_create_ruleset, SYS_landlock_restrict_self);
  EXPECT_EQ(project.sh(count_room), "16\n");
  EXPECT_EQ(expect_works(count_room), "14\n");
}

}  // namespace
}  // namespace cordon
