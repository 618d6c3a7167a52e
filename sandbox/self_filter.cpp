#include "sandbox/self_filter.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

// Commands get their filters from libseccomp. This one is on the way to the first answer, where loading the
// library and compiling would take several milliseconds, and its rules are plain enough to do without.
namespace cordon::sandbox {
namespace {

#if defined(__x86_64__)
constexpr uint32_t native_architecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
constexpr uint32_t native_architecture = AUDIT_ARCH_AARCH64;
#elif defined(__riscv) && __riscv_xlen == 64
constexpr uint32_t native_architecture = AUDIT_ARCH_RISCV64;
#else
#error "The daemon's system calls are listed for x86-64, AArch64 and RISC-V 64 only"
#endif

// clang-format off
constexpr auto plain_calls = std::to_array<uint32_t>({
  // Files
  SYS_read, SYS_write, SYS_close, SYS_openat, SYS_openat2, SYS_newfstatat, SYS_fstat, SYS_statx, SYS_getdents64,
  SYS_pread64, SYS_pwrite64, SYS_readv, SYS_writev, SYS_preadv2, SYS_pwritev, SYS_pwritev2,
  SYS_lseek, SYS_fcntl, SYS_flock,
  SYS_dup, SYS_dup3, SYS_faccessat, SYS_faccessat2, SYS_readlinkat, SYS_getcwd, SYS_statfs, SYS_fstatfs,
  SYS_mkdirat, SYS_unlinkat, SYS_renameat2, SYS_linkat, SYS_symlinkat, SYS_ftruncate, SYS_fallocate,
  SYS_utimensat, SYS_fchmod, SYS_fchmodat, SYS_fchown, SYS_fgetxattr, SYS_flistxattr, SYS_fsetxattr, SYS_fremovexattr,
  SYS_fsync, SYS_fdatasync, SYS_syncfs, SYS_sync_file_range, SYS_fadvise64, SYS_copy_file_range, SYS_sendfile, SYS_splice,
  // Waiting and events
  SYS_futex, SYS_ppoll, SYS_pselect6, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_eventfd2, SYS_pipe2,
  SYS_timerfd_create, SYS_timerfd_settime, SYS_inotify_init1, SYS_inotify_add_watch, SYS_inotify_rm_watch,
  SYS_clock_nanosleep, SYS_nanosleep, SYS_sched_yield, SYS_restart_syscall, SYS_waitid,
  // Sockets that are open
  SYS_accept, SYS_accept4, SYS_bind, SYS_connect, SYS_listen, SYS_shutdown, SYS_getpeername, SYS_getsockname,
  SYS_getsockopt, SYS_setsockopt, SYS_recvfrom, SYS_recvmsg, SYS_sendto, SYS_sendmsg, SYS_sendmmsg,
  // Memory, threads and signals
  SYS_brk, SYS_mmap, SYS_mprotect, SYS_mremap, SYS_munmap, SYS_madvise, SYS_rseq, SYS_set_robust_list, SYS_exit,
  SYS_exit_group, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack, SYS_pidfd_send_signal,
  // Questions
  SYS_getpid, SYS_gettid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_getgroups, SYS_getrandom,
  SYS_getrusage, SYS_sched_getaffinity, SYS_getcpu, SYS_sysinfo, SYS_uname, SYS_clock_gettime, SYS_clock_getres,
  SYS_gettimeofday, SYS_landlock_create_ruleset,
#ifdef SYS_renameat
  SYS_renameat,
#endif
#ifdef __x86_64__
  // Older forms of the above
  SYS_open, SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_mkdir, SYS_rmdir, SYS_unlink, SYS_rename, SYS_chmod,
  SYS_dup2, SYS_pipe, SYS_poll, SYS_select, SYS_epoll_wait, SYS_time,
#endif
});
// clang-format on

/// Holds if the argument's low 32 bits, masked, are one of `values`. The kernel ignores the high ones.
struct Condition {
  uint32_t argument = 0;
  std::vector<uint32_t> values;
  uint32_t mask = 0xFFFFFFFF;
};

/// A call is allowed if it meets every condition of one of its rules.
struct CallRule {
  uint32_t call = 0;
  std::vector<Condition> conditions;
};

std::vector<CallRule> call_rules() {
  constexpr uint32_t namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC |
                                  CLONE_NEWUTS | CLONE_NEWCGROUP;
  constexpr uint32_t type_mask = 0xF;
  return {
      // Threads only. clone3 has its flags in memory, so it gives ENOSYS and the C library falls back.
      {SYS_clone, {{0, {CLONE_THREAD}, CLONE_THREAD | namespaces}}},
      // No Unix socket: D-Bus, systemd and Docker would run anything for it. A stream pair cannot reconnect.
      {SYS_socket,
       {{0, {AF_INET, AF_INET6}},
        {1, {SOCK_STREAM, SOCK_DGRAM}, type_mask},
        {2, {0, IPPROTO_TCP, IPPROTO_UDP}}}},
      {SYS_socket, {{0, {AF_NETLINK}}, {2, {NETLINK_ROUTE, NETLINK_SOCK_DIAG}}}},
      {SYS_socketpair, {{0, {AF_UNIX}}, {1, {SOCK_STREAM, SOCK_SEQPACKET}, type_mask}}},
      // Its stderr may be the user's terminal, which TIOCSTI would type into.
      {SYS_ioctl,
       {{1, {FIONBIO, FIONREAD, TIOCOUTQ, TCGETS, TCFLSH, TIOCGWINSZ, TIOCSWINSZ, TIOCGPGRP, TIOCGPTPEER}}}},
      // FICLONE, by which the history shares a file's blocks. Its header clashes with the C library's.
      {SYS_ioctl, {{1, {_IOW(0x94, 9, int)}}}},
      // The resolver, for a name server such as fe80::1%eth0.
      {SYS_ioctl, {{1, {SIOCGIFINDEX}}}},
#ifdef __x86_64__
      // TCGETS2, which newer C libraries use. Its header clashes with theirs.
      {SYS_ioctl, {{1, {0x802C542A}}}},
#endif
      {SYS_mknodat, {{2, {S_IFIFO}, S_IFMT}}},
      {SYS_tgkill, {{0, {static_cast<uint32_t>(::getpid())}}}},
      {SYS_prlimit64, {{0, {0}}}},
      {SYS_prctl, {{0, {PR_SET_NAME, PR_GET_NAME, PR_GET_DUMPABLE, PR_CAPBSET_READ}}}},
  };
}

using Program = std::vector<sock_filter>;

sock_filter load(size_t offset) {
  return {BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<uint32_t>(offset)};
}

/// Skips that many instructions, by whether the loaded word is `value`.
sock_filter compare(uint32_t value, size_t if_equal, size_t if_not) {
  return {BPF_JMP | BPF_JEQ | BPF_K, static_cast<uint8_t>(if_equal), static_cast<uint8_t>(if_not), value};
}

sock_filter answer(uint32_t action) {
  return {BPF_RET | BPF_K, 0, 0, action};
}

/// Allows the call, or goes on to what follows. It is built from the end, so that each jump is known.
Program compile_rule(const CallRule& rule) {
  static_assert(std::endian::native == std::endian::little, "an argument's low half must come first");
  Program rest{answer(SECCOMP_RET_ALLOW)};
  for (const Condition& condition : rule.conditions) {
    Program test{load(offsetof(seccomp_data, args) + (condition.argument * sizeof(uint64_t))),
                 {BPF_ALU | BPF_AND | BPF_K, 0, 0, condition.mask}};
    size_t left = condition.values.size();
    for (const uint32_t value : condition.values) {
      --left;
      test.push_back(compare(value, left, left == 0 ? rest.size() : 0));
    }
    rest.insert(rest.begin(), test.begin(), test.end());
  }
  rest.insert(rest.begin(), {load(offsetof(seccomp_data, nr)), compare(rule.call, 0, rest.size())});
  return rest;
}

Program compile_own_filter() {
  // x32 shares the architecture, but its call numbers have a high bit and so match nothing.
  Program program{load(offsetof(seccomp_data, arch)), compare(native_architecture, 1, 0),
                  answer(SECCOMP_RET_KILL_PROCESS), load(offsetof(seccomp_data, nr))};
  static_assert(plain_calls.size() < 256, "a jump has eight bits");
  size_t left = plain_calls.size();
  for (const uint32_t call : plain_calls) {
    --left;
    program.push_back(compare(call, left, left == 0 ? 1 : 0));
  }
  program.push_back(answer(SECCOMP_RET_ALLOW));
  for (const CallRule& rule : call_rules()) {
    const Program part = compile_rule(rule);
    program.insert(program.end(), part.begin(), part.end());
  }
  program.push_back(answer(SECCOMP_RET_ERRNO | ENOSYS));
  return program;
}

}  // namespace

Result<> install_own_filter() {
  Program program = compile_own_filter();
  const sock_fprog filter{.len = static_cast<unsigned short>(program.size()), .filter = program.data()};
  if (::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_TSYNC_ESRCH, &filter) != 0) {
    return fail_errno("cannot install a seccomp filter");
  }
  return {};
}

}  // namespace cordon::sandbox
