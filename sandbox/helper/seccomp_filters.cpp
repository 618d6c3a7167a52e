#include "seccomp_filters.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>

#include "base/io.h"
#include "base/text.h"
#include "syscalls.h"

namespace cordon::sandbox {
namespace {

constexpr uint32_t socket_type_mask = 0xF;

/// Collects rules. The first failure is kept, and compile() reports it.
class FilterBuilder {
 public:
  explicit FilterBuilder(uint32_t default_action)
      : context_(::seccomp_init(default_action), ::seccomp_release) {
    // Another ABI has other call numbers, which the rules would not cover.
    note(context_ ? ::seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS)
                  : -ENOMEM);
    constexpr uint32_t as_binary_tree = 2;
    if (context_) note(::seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_OPTIMIZE, as_binary_tree));
  }

  /// Answers `action` to each of the named calls when all `conditions` hold.
  void add(uint32_t action, std::string_view names, std::initializer_list<scmp_arg_cmp> conditions = {}) {
    for (const std::string_view name : split(names, ' ')) {
      const int number = ::seccomp_syscall_resolve_name(std::string(name).c_str());
      if (number < 0 || !context_) continue;
      note(::seccomp_rule_add_array(context_.get(), action, number, static_cast<unsigned>(conditions.size()),
                                    conditions.begin()));
    }
  }

  Result<Filter> compile() {
    const Fd file(::memfd_create("filter", MFD_CLOEXEC));
    if (!file) return fail_errno("cannot compile a seccomp filter");
    if (error_ == 0) note(::seccomp_export_bpf(context_.get(), file.get()));
    if (error_ != 0) return std::unexpected(system_error(error_, "cannot compile a seccomp filter"));
    ::lseek(file.get(), 0, SEEK_SET);
    const std::string bytes = TRY(read_all(file.get(), BPF_MAXINSNS * sizeof(sock_filter)));
    Filter filter(bytes.size() / sizeof(sock_filter));
    std::memcpy(filter.data(), bytes.data(), filter.size() * sizeof(sock_filter));
    return filter;
  }

 private:
  void note(int result) {
    if (error_ == 0) error_ = -result;
  }

  std::unique_ptr<void, void (*)(void*)> context_;
  int error_ = 0;
};

/// The kernel reads only the low 32 bits of an `int` argument, so the rest must not hide a match.
scmp_arg_cmp equals(unsigned argument, uint32_t value, uint32_t mask = 0xFFFFFFFF) {
  return {argument, SCMP_CMP_MASKED_EQ, mask, value};
}

scmp_arg_cmp has_bits(unsigned argument, uint32_t bits) {
  return equals(argument, bits, bits);
}

/// Compares all 64 bits, so it also catches any value with high bits set.
scmp_arg_cmp above(unsigned argument, uint32_t value) {
  return {argument, SCMP_CMP_GT, value, 0};
}

bool is_among(uint32_t value, std::initializer_list<uint32_t> values) {
  return std::ranges::find(values, value) != values.end();
}

/// Rare families and protocols load kernel modules with a long record of bugs, and AF_VSOCK ignores the
/// network namespace.
void refuse_odd_sockets(FilterBuilder& filter) {
  constexpr uint32_t no_family = SCMP_ACT_ERRNO(EAFNOSUPPORT);
  constexpr uint32_t no_protocol = SCMP_ACT_ERRNO(EPROTONOSUPPORT);
  filter.add(no_family, "socketpair", {{0, SCMP_CMP_NE, AF_UNIX, 0}});
  filter.add(no_family, "socket", {above(0, AF_NETLINK)});
  for (uint32_t family = 0; family < AF_NETLINK; ++family) {
    if (!is_among(family, {AF_UNIX, AF_INET, AF_INET6})) filter.add(no_family, "socket", {equals(0, family)});
  }

  filter.add(no_protocol, "socket", {equals(0, AF_NETLINK), above(2, NETLINK_KOBJECT_UEVENT)});
  for (uint32_t protocol = 0; protocol < NETLINK_KOBJECT_UEVENT; ++protocol) {
    if (is_among(protocol, {NETLINK_ROUTE, NETLINK_SOCK_DIAG})) continue;
    filter.add(no_protocol, "socket", {equals(0, AF_NETLINK), equals(2, protocol)});
  }

  for (const uint32_t family : {AF_INET, AF_INET6}) {
    filter.add(no_protocol, "socket", {equals(0, family), above(2, IPPROTO_ICMPV6)});
    for (const uint32_t type : {SOCK_SEQPACKET, SOCK_DCCP, SOCK_PACKET}) {
      filter.add(no_protocol, "socket", {equals(0, family), equals(1, type, socket_type_mask)});
    }
  }
}

/// A file that root's command marks setuid would give root to any local user who can reach the workspace.
/// The command's own filter has the rules for chmod and openat2.
void refuse_setuid_modes(FilterBuilder& filter) {
  constexpr uint32_t refuse = SCMP_ACT_ERRNO(EPERM);
  for (const uint32_t bit : {S_ISUID, S_ISGID}) {
    filter.add(refuse, "creat mknod", {has_bits(1, bit)});
    filter.add(refuse, "mknodat", {has_bits(2, bit)});
    for (const uint32_t creating : {O_CREAT, O_TMPFILE}) {
      filter.add(refuse, "open", {has_bits(1, creating), has_bits(2, bit)});
      filter.add(refuse, "openat", {has_bits(2, creating), has_bits(3, bit)});
    }
  }
}

/// Root's `cp -a` fails unless it can give the copy the original's owner. For a system file that is the id
/// which stands for every unmapped one, and which nothing can be given to. So that one change does nothing.
void ignore_unmapped_owner(FilterBuilder& filter) {
  constexpr uint32_t unmapped = 65534;
  filter.add(SCMP_ACT_ERRNO(0), "chown fchown lchown", {equals(1, unmapped), equals(2, unmapped)});
  filter.add(SCMP_ACT_ERRNO(0), "fchownat", {equals(2, unmapped), equals(3, unmapped)});
}

/// What namespaces do in the full tier, as far as a filter can stand in for them.
void stand_in_for_namespaces(FilterBuilder& filter, int landlock_abi) {
  constexpr uint32_t refuse = SCMP_ACT_ERRNO(EACCES);
  filter.add(SCMP_ACT_ERRNO(ENOSYS), ipc_syscalls);
  filter.add(refuse, "prlimit64", {{0, SCMP_CMP_NE, 0, 0}, {2, SCMP_CMP_NE, 0, 0}});
  // Access mode 3 neither reads nor writes, so Landlock requires no right for it. It would let a command open
  // any of the user's files or devices for ioctl.
  filter.add(refuse, "open", {has_bits(1, O_ACCMODE)});
  filter.add(refuse, "openat", {has_bits(2, O_ACCMODE)});
  if (landlock_abi < 3) {
    // Landlock does not govern truncation yet, and these need no right to write.
    filter.add(refuse, "truncate");
    filter.add(refuse, "open", {equals(1, O_TRUNC | O_RDONLY, O_TRUNC | O_ACCMODE)});
    filter.add(refuse, "openat", {equals(2, O_TRUNC | O_RDONLY, O_TRUNC | O_ACCMODE)});
  }
  if (landlock_abi < 9) {
    // Nothing else keeps a command from the Docker or D-Bus socket. A datagram socket pair is refused too,
    // since one end can send to any address.
    filter.add(refuse, "socket", {equals(0, AF_UNIX)});
    for (const uint32_t type : {SOCK_DGRAM, SOCK_RAW})
      filter.add(refuse, "socketpair", {equals(1, type, socket_type_mask)});
  }
}

Result<Filter> compile_allowlist() {
  FilterBuilder filter(SCMP_ACT_ERRNO(ENOSYS));
  filter.add(SCMP_ACT_ALLOW, everyday_syscalls);
  filter.add(SCMP_ACT_ALLOW, ipc_syscalls);
  filter.add(SCMP_ACT_ALLOW, set_up_syscalls);
  return filter.compile();
}

Result<Filter> compile_argument_rules(const Circumstances& circumstances) {
  FilterBuilder filter(SCMP_ACT_ALLOW);
  // These type into a terminal as if its user had.
  for (const uint32_t request : {TIOCSTI, TIOCLINUX})
    filter.add(SCMP_ACT_ERRNO(EPERM), "ioctl", {equals(1, request)});
  // Changing the line discipline loads one as a module.
  filter.add(SCMP_ACT_ERRNO(EPERM), "ioctl", {equals(1, TIOCSETD)});
  if (circumstances.tier == Tier::full) {
    // A command could have another dump its memory into the workspace.
    filter.add(SCMP_ACT_ERRNO(EPERM), "prlimit64",
               {{0, SCMP_CMP_NE, 0, 0}, equals(1, RLIMIT_CORE), {2, SCMP_CMP_NE, 0, 0}});
  }
  refuse_odd_sockets(filter);
  if (circumstances.as_root) refuse_setuid_modes(filter);
  if (circumstances.as_root && circumstances.tier == Tier::full) ignore_unmapped_owner(filter);
  if (circumstances.tier == Tier::landlock) stand_in_for_namespaces(filter, circumstances.landlock_abi);
  return filter.compile();
}

void refuse_root_calls(FilterBuilder& filter) {
  filter.add(SCMP_ACT_ERRNO(ENOSYS), "openat2");
  for (const uint32_t bit : {S_ISUID, S_ISGID}) {
    filter.add(SCMP_ACT_ERRNO(EPERM), "chmod fchmod", {has_bits(1, bit)});
    filter.add(SCMP_ACT_ERRNO(EPERM), "fchmodat fchmodat2", {has_bits(2, bit)});
  }
}

void hand_root_calls_to_init(FilterBuilder& filter, uint64_t pass) {
  const scmp_arg_cmp not_from_init{5, SCMP_CMP_NE, pass, 0};
  filter.add(SCMP_ACT_NOTIFY, "openat2", {not_from_init});
  for (const uint32_t bit : {S_ISUID, S_ISGID}) {
    filter.add(SCMP_ACT_NOTIFY, "chmod fchmod", {has_bits(1, bit)});
    filter.add(SCMP_ACT_NOTIFY, "fchmodat2", {has_bits(2, bit)});
    filter.add(SCMP_ACT_NOTIFY, "fchmodat", {has_bits(2, bit), not_from_init});
  }
}

/// `pass` is for the filter that has a listener.
Result<Filter> compile_command_rules(const Circumstances& circumstances, Network network,
                                     std::optional<uint64_t> pass = std::nullopt) {
  FilterBuilder filter(SCMP_ACT_ALLOW);
  filter.add(SCMP_ACT_ERRNO(EPERM), set_up_syscalls);
  // A new user namespace is the one kind that needs no capability. The others are refused all the same.
  for (const uint32_t flag : {CLONE_NEWUSER, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWNET, CLONE_NEWIPC,
                              CLONE_NEWUTS, CLONE_NEWCGROUP}) {
    filter.add(SCMP_ACT_ERRNO(EPERM), "clone", {has_bits(0, flag)});
  }
  // openat2 has its mode and flags in memory, where the rules for open cannot see them.
  const bool no_namespaces = circumstances.tier == Tier::landlock;
  if (pass) {
    hand_root_calls_to_init(filter, *pass);
  } else if (circumstances.as_root) {
    refuse_root_calls(filter);
  } else if (no_namespaces) {
    filter.add(SCMP_ACT_ERRNO(ENOSYS), "openat2");
  }
  if (network == Network::none) filter.add(SCMP_ACT_ERRNO(EACCES), "socket socketpair");
  if (network == Network::cell && no_namespaces)
    filter.add(SCMP_ACT_ERRNO(EACCES), "socket", {{0, SCMP_CMP_NE, AF_UNIX, 0}});
  return filter.compile();
}

long load_filter(const Filter& filter, unsigned long flags) {
  const sock_fprog program{.len = static_cast<unsigned short>(filter.size()),
                           .filter = const_cast<sock_filter*>(filter.data())};
  return ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

}  // namespace

Result<Filters> compile_filters(const Circumstances& circumstances) {
  Filters filters;
  filters.allowlist = TRY(compile_allowlist());
  filters.arguments = TRY(compile_argument_rules(circumstances));
  ::arc4random_buf(&filters.pass, sizeof filters.pass);
  for (const Network network : {Network::none, Network::cell, Network::host}) {
    const auto index = static_cast<size_t>(network);
    filters.command.at(index) = TRY(compile_command_rules(circumstances, network));
    if (circumstances.as_root && circumstances.tier == Tier::full && network != Network::none)
      filters.with_listener.at(index) = TRY(compile_command_rules(circumstances, network, filters.pass));
  }
  return filters;
}

Result<> install_filter(const Filter& filter) {
  if (load_filter(filter, 0) != 0) return fail_errno("cannot install a seccomp filter");
  return {};
}

Result<Fd> install_command_filter(const Filters& filters, Network network) {
  const auto index = static_cast<size_t>(network);
  if (const Filter& filter = filters.with_listener.at(index); !filter.empty()) {
    // Once init has begun a call, a signal must not make the caller repeat it.
    constexpr unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // A process can have one listener, and whatever started Cordon may have taken it.
    if (Fd listener(static_cast<int>(load_filter(filter, flags))); listener) return listener;
  }
  TRY(install_filter(filters.command.at(index)));
  return Fd();
}

}  // namespace cordon::sandbox
