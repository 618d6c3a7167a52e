#pragma once

#include <string_view>

// System calls by name, separated by spaces. A name that this architecture or this libseccomp lacks is
// skipped. A call that is in no list gives ENOSYS, as on a kernel without it, and programs fall back.
//
// Left out on purpose: clone3 (its flags are in memory, where a filter cannot see them), bpf, io_uring,
// perf_event_open, userfaultfd, keyrings, modules, kexec, fanotify, file handles, quotas, swap, the kernel's
// log, port I/O, modify_ldt, and setting the clock.
namespace cordon::sandbox {

inline constexpr std::string_view everyday_syscalls =
    // Files
    "access chdir chmod chown close close_range copy_file_range creat dup dup2 dup3 faccessat faccessat2 "
    "fadvise64 fallocate fchdir fchmod fchmodat fchmodat2 fchown fchownat fcntl fdatasync flock fstat "
    "fstatfs fsync ftruncate futimesat getcwd getdents getdents64 ioctl lchown link linkat lseek lstat mkdir "
    "mkdirat mknod mknodat newfstatat open openat openat2 pread64 preadv preadv2 pwrite64 pwritev pwritev2 "
    "read readahead readlink readlinkat readv rename renameat renameat2 rmdir sendfile splice stat statfs "
    "statx symlink symlinkat sync sync_file_range syncfs tee truncate umask unlink unlinkat utime utimensat "
    "utimes vmsplice write writev cachestat "
    // Extended attributes
    "fgetxattr flistxattr fremovexattr fsetxattr getxattr lgetxattr listxattr llistxattr lremovexattr "
    "lsetxattr removexattr setxattr "
    // Waiting and events
    "epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 futex "
    "futex_requeue futex_wait futex_waitv futex_wake inotify_add_watch inotify_init inotify_init1 "
    "inotify_rm_watch io_cancel io_destroy io_getevents io_pgetevents io_setup io_submit pause pipe pipe2 "
    "poll ppoll pselect6 select "
    // Memory
    "brk get_mempolicy madvise map_shadow_stack mbind membarrier memfd_create mincore mlock mlock2 mlockall "
    "mmap mprotect mremap mseal msync munlock munlockall munmap pkey_alloc pkey_free pkey_mprotect "
    "set_mempolicy riscv_flush_icache riscv_hwprobe "
    // Processes
    "arch_prctl clone execve execveat exit exit_group fork get_robust_list getcpu getpgid getpgrp getpid "
    "getppid getpriority getrlimit getrusage getsid gettid ioprio_get ioprio_set pidfd_open prctl prlimit64 "
    "restart_syscall rseq sched_get_priority_max sched_get_priority_min sched_getaffinity sched_getattr "
    "sched_getparam sched_getscheduler sched_rr_get_interval sched_setaffinity sched_setattr sched_setparam "
    "sched_setscheduler sched_yield set_robust_list set_tid_address setpgid setpriority setrlimit setsid "
    "vfork wait4 waitid "
    // Identity. Only one user and one group are mapped, so there is nobody to become.
    "capget capset getegid geteuid getgid getgroups getresgid getresuid getuid setfsgid setfsuid setgid "
    "setgroups setregid setresgid setresuid setreuid setuid "
    // Signals
    "kill pidfd_send_signal rt_sigaction rt_sigpending rt_sigprocmask rt_sigqueueinfo rt_sigreturn "
    "rt_sigsuspend rt_sigtimedwait rt_tgsigqueueinfo sigaltstack signalfd signalfd4 tgkill tkill "
    // Time and the machine
    "alarm clock_getres clock_gettime clock_nanosleep getitimer getrandom gettimeofday nanosleep setitimer "
    "sysinfo time timer_create timer_delete timer_getoverrun timer_gettime timer_settime timerfd_create "
    "timerfd_gettime timerfd_settime times uname "
    // Sockets. The network namespace decides what they reach. Denying single calls, such as setsockopt, would
    // hang asyncio, tokio and Chromium.
    "accept accept4 bind connect getpeername getsockname getsockopt listen recvfrom recvmmsg recvmsg "
    "sendmmsg sendmsg sendto setsockopt shutdown socket socketpair "
    // Debuggers and sanitizers. They reach only the command's own processes.
    "kcmp personality process_vm_readv process_vm_writev ptrace "
    // Programs that confine themselves further
    "landlock_add_rule landlock_create_ruleset landlock_restrict_self seccomp";

/// Allowed only where the cell has an IPC namespace of its own.
inline constexpr std::string_view ipc_syscalls =
    "mq_getsetattr mq_notify mq_open mq_timedreceive mq_timedsend mq_unlink msgctl msgget msgrcv msgsnd "
    "semctl semget semop semtimedop shmat shmctl shmdt shmget";

/// Init needs these to build a command's surroundings. For the command they give EPERM.
inline constexpr std::string_view set_up_syscalls =
    "chroot fsconfig fsmount fsopen fspick mount mount_setattr move_mount open_tree pivot_root setns umount2 "
    "unshare";

}  // namespace cordon::sandbox
