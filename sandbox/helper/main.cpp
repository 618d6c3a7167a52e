// cordon-sandbox: builds one workspace's cell, then forks an init for each command.
//
// It is a program of its own, with one thread, because the kernel lets no threaded process enter a user
// namespace, and because a fork of the daemon would copy its memory and its secrets. It has capabilities only
// in its own user namespace, and takes its plan from the broker and its commands from the daemon.
// It stays in the host's network and keeps the host's mounts, since from inside the cell it could not give a
// command `host_network` or a granted path. sandbox/messages.h has the protocol.

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <tuple>

#include "base/io.h"
#include "filesystem.h"
#include "guards.h"
#include "init.h"
#include "namespaces.h"
#include "privileges.h"
#include "sandbox/cell.h"
#include "sandbox/channel.h"
#include "sandbox/messages.h"
#include "stage.h"
#include "tree.h"

namespace cordon::sandbox {
namespace {

/// Commands start with default signal dispositions, whatever the daemon's parent had ignored. The helper and
/// init themselves take no signal but SIGKILL.
Result<> reset_signals() {
  // The raw call, because the C library refuses to touch the signals that it reserves. All zeros is SIG_DFL.
  const std::array<uint64_t, 4> default_action{};
  for (int number = 1; number < NSIG; ++number) {
    ::syscall(SYS_rt_sigaction, number, default_action.data(), nullptr, sizeof(uint64_t));
  }
  sigset_t all;
  ::sigfillset(&all);
  if (::sigprocmask(SIG_SETMASK, &all, nullptr) != 0) return fail_errno("cannot block signals");
  return {};
}

Result<> set_limits(const CellPlan& plan) {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = plan.open_files;
  if (::setrlimit(RLIMIT_NOFILE, &files) != 0) return fail_errno("cannot set the limit on open files");
  if (plan.tier != Tier::full) return {};
  // One command can signal another, so only a command that raises this limit itself leaves a core dump.
  rlimit core{};
  ::getrlimit(RLIMIT_CORE, &core);
  core.rlim_cur = 0;
  if (::setrlimit(RLIMIT_CORE, &core) != 0) return fail_errno("cannot switch off core dumps");
  return {};
}

Result<> build_cell(PreparedCell& cell, Readiness& readiness) {
  DisownedTrees disowned = disown_system_folders(cell.plan.view);
  for (const auto& [target, tree] : disowned) cell.disowned.push_back(target);
  TRY(enter_cell_namespaces());
  cell.network = TRY(create_loopback_network());
  const mode_t users_mask = ::umask(022);
  Stage stage = TRY(Stage::create(cell.plan.stage));
  readiness.empty_caches = TRY(build_root(stage, cell.plan.view, std::move(disowned)));
  ::umask(users_mask);
  return empty_bounding_set();
}

Result<PreparedCell> prepare(std::string_view request, Readiness& readiness) {
  PreparedCell cell;
  cell.plan = TRY(decode<CellPlan>(request));
  const Tier tier = cell.plan.tier;
  TRY(check_view(cell.plan.view));
  TRY(reset_signals());
  TRY(set_limits(cell.plan));
  cell.helper = open_process(::getpid()).release();
  if (cell.helper < 0) return fail_errno("cannot open a pidfd");
  if (tier == Tier::off) return cell;

  if (landlock_abi() == 0) {
    return fail(Code::sandbox_unavailable, "this kernel has no Landlock, or was started without it");
  }
  if (tier == Tier::full) TRY(build_cell(cell, readiness));
  TRY(forbid_new_privileges());
  cell.filters =
      TRY(compile_filters({.tier = tier, .landlock_abi = landlock_abi(), .as_root = ::geteuid() == 0}));
  TRY(install_filter(cell.filters.allowlist));
  TRY(install_filter(cell.filters.arguments));
  if (tier == Tier::full) {
    cell.reaper = TRY(start_reaper(cell.plan.stage, cell.network.get(), cell.helper,
                                   cell.filters.command.at(static_cast<size_t>(Network::none))));
  }
  return cell;
}

[[noreturn]] void send_cell_socket(const PreparedCell& cell, const Fd& channel) {
  const auto sent = [&]() -> Result<> {
    const Packet request = TRY(receive_packet(channel.get()));
    const SocketKind kind = TRY(decode<SocketKind>(request.bytes));
    const Fd socket = TRY(open_socket_in(cell.network.get(), kind.family, kind.is_udp));
    const int fd = socket.get();
    return send_packet(channel.get(), encode(Readiness{}), std::span(&fd, 1));
  }();
  if (!sent) send_failure(channel.get(), sent.error());
  ::_exit(0);
}

[[noreturn]] void guard_running_command(const PreparedCell& cell, const Fd& channel) {
  const auto sent = [&]() -> Result<> {
    const Packet request = TRY(receive_packet(channel.get()));
    const auto guards = TRY(decode<std::vector<Guard>>(request.bytes));
    if (request.fds.size() != 1) return fail(Code::sandbox_unavailable, "guards without a command");
    Stage stage = TRY(Stage::open(cell.plan.stage));
    TRY(renew_guards(stage, request.fds[0].get(), guards));
    return send_packet(channel.get(), encode(Readiness{}));
  }();
  if (!sent) send_failure(channel.get(), sent.error());
  ::_exit(0);
}

/// Reaps the children that have ended, and continues any init that a command has stopped.
Result<> tend_children(const PreparedCell& cell) {
  pid_t pid = 0;
  for (int status = 0; (pid = ::waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
    if (WIFSTOPPED(status)) {
      ::kill(pid, SIGCONT);
    } else if (pid == cell.reaper.pid) {
      return fail(Code::sandbox_unavailable, "the reaper has ended");
    }
  }
  return {};
}

Result<Packet> await_request(const PreparedCell& cell, int channel, int children) {
  for (;;) {
    std::array<pollfd, 2> watched{{{.fd = children, .events = POLLIN}, {.fd = channel, .events = POLLIN}}};
    if (retry_interrupted([&] { return ::poll(watched.data(), watched.size(), -1); }) < 0)
      return fail_errno("cannot wait");
    if (watched[0].revents != 0) {
      TRY(take_signal(children));
      TRY(tend_children(cell));
    }
    if (watched[1].revents != 0) return receive_packet(channel);
  }
}

/// Returns when the daemon's end of the channel closes, or it is told to end.
Result<> serve(Fd channel) {
  // Whatever the daemon's parent left open goes no further.
  if (::close_range(helper_channel_fd + 1, ~0U, 0) != 0) return fail_errno("cannot close descriptors");
  // It was executed by descriptor, so the kernel named it after a number.
  ::prctl(PR_SET_NAME, "cordon-sandbox", 0, 0, 0);
  if (::chdir("/") != 0) return fail_errno("cannot leave the daemon's folder");

  // Its descriptors are the lock on the cell's folders and the broker's door.
  Packet first = TRY(receive_packet(channel.get()));
  Readiness readiness;
  auto cell = prepare(first.bytes, readiness);
  if (!cell) {
    send_failure(channel.get(), cell.error());
    return std::unexpected(cell.error());
  }
  if (first.fds.size() == 2) cell->broker = first.fds[1].release();
  TRY(send_packet(channel.get(), encode(readiness)));

  Fd children = TRY(watch_signals({SIGCHLD}));
  for (;;) {
    const Packet request = TRY(await_request(*cell, channel.get(), children.get()));
    if (request.fds.size() != 1) return fail(Code::sandbox_unavailable, "a request without a channel");
    const Errand errand = TRY(decode<Errand>(request.bytes));
    if (errand == Errand::list_disowned) {
      std::ignore = send_packet(request.fds[0].get(), encode(cell->disowned), {}, MSG_DONTWAIT);
      continue;
    }
    if (errand == Errand::end) {
      TRY(adopt_orphans());
      end_tree();
      return send_packet(request.fds[0].get(), encode(Readiness{}), {}, MSG_DONTWAIT);
    }
    const auto pid =
        errand == Errand::launch && cell->plan.tier == Tier::full ? fork_with(CLONE_NEWNS) : fork_plain();
    if (!pid) send_failure(request.fds[0].get(), pid.error());
    if (pid == 0) {
      channel.reset();
      children.reset();
      first.fds.clear();
      if (errand == Errand::launch) run_init(*cell, request.fds[0]);
      if (errand == Errand::guard) guard_running_command(*cell, request.fds[0]);
      send_cell_socket(*cell, request.fds[0]);
    }
  }
}

}  // namespace
}  // namespace cordon::sandbox

int main() {
  using namespace cordon;
  struct stat status{};
  if (::fstat(sandbox::helper_channel_fd, &status) != 0 || !S_ISSOCK(status.st_mode)) {
    std::fputs("cordon-sandbox is started by cordon. Try `cordon run -- COMMAND`.\n", stderr);
    return 2;
  }
  const auto served = sandbox::serve(Fd(sandbox::helper_channel_fd));
  return served || served.error().system_error == EPIPE ? 0 : 1;
}
