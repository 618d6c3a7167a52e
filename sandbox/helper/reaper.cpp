#include "reaper.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <tuple>
#include <utility>
#include <vector>

#include "base/io.h"
#include "mounts.h"
#include "namespaces.h"
#include "privileges.h"
#include "proc.h"
#include "sandbox/channel.h"
#include "stage.h"
#include "tree.h"

namespace cordon::sandbox {
namespace {

/// Kills the processes that have lost their init. They may fork as fast as they are killed, so it goes in
/// rounds, and takes stronger measures the longer each round finds new ones.
class Sweep {
 public:
  enum class Outcome : uint8_t { all_gone, dying, found_more };

  Result<Outcome> round() {
    std::vector<pid_t> found = has_children() ? tree_processes() : std::vector<pid_t>();
    for (const pid_t process : found) {
      // A group never spans two commands, and a signal to one also reaches a child that is being forked.
      if (const pid_t group = ::getpgid(process); group > 1) ::kill(-group, SIGKILL);
      ::kill(process, SIGKILL);
    }
    std::ranges::sort(found);
    const bool found_more = !std::ranges::includes(killed_, found);
    killed_ = std::move(found);
    while (::waitpid(-1, nullptr, WNOHANG | __WALL) > 0) {
    }

    if (!has_children()) return settle(Outcome::all_gone);
    // A child that the round did not find means that /proc could not be read.
    if (!found_more && !killed_.empty()) return settle(Outcome::dying);
    if (++rounds_ > rounds_before_giving_up) return fail(Code::sandbox_unavailable, "orphans keep forking");
    if (rounds_ > rounds_before_stopping) {
      ::kill(-1, SIGSTOP);
      has_stopped_all_ = true;
    }
    return Outcome::found_more;
  }

  /// Another init has died, which explains new orphans.
  void expect_more() { rounds_ = 0; }

 private:
  static constexpr int rounds_before_stopping = 32;
  static constexpr int rounds_before_giving_up = 512;

  Outcome settle(Outcome outcome) {
    if (std::exchange(has_stopped_all_, false)) ::kill(-1, SIGCONT);
    rounds_ = 0;
    return outcome;
  }

  /// Sorted.
  std::vector<pid_t> killed_;
  int rounds_ = 0;
  bool has_stopped_all_ = false;
};

struct Enlisted {
  /// A pidfd. Empty once init has died.
  Fd init;
  Fd lifeline;
  bool is_killed = false;
};

/// Returns only when the cell must end.
Result<> watch_over_inits(int channel, int helper, std::vector<Enlisted>& enlisted) {
  const Fd children = TRY(watch_signals({SIGCHLD}));
  Sweep sweep;
  for (int timeout_ms = -1;;) {
    std::vector<pollfd> watched{{helper, POLLIN, 0}, {channel, POLLIN, 0}, {children.get(), POLLIN, 0}};
    size_t next = watched.size();
    for (const Enlisted& each : enlisted) {
      watched.push_back({each.init.get(), POLLIN, 0});
      watched.push_back({each.is_killed || !each.init ? -1 : each.lifeline.get(), POLLIN, 0});
    }
    if (retry_interrupted([&] { return ::poll(watched.data(), watched.size(), timeout_ms); }) < 0)
      return fail_errno("cannot wait");
    if (watched[0].revents != 0) return {};
    if (watched[2].revents != 0) TRY(take_signal(children.get()));

    for (Enlisted& each : enlisted) {
      const bool has_died = watched[next++].revents != 0;
      const bool must_die = watched[next++].revents != 0;
      if (has_died) {
        each.init.reset();
        sweep.expect_more();
      } else if (must_die) {
        if (::syscall(SYS_pidfd_send_signal, each.init.get(), SIGKILL, nullptr, 0) != 0 && errno != ESRCH)
          return fail_errno("cannot kill an init");
        each.is_killed = true;
      }
    }
    if (watched[1].revents != 0) {
      Packet packet = TRY(receive_packet(channel));
      if (packet.fds.size() != 2) return fail(Code::sandbox_unavailable, "an init without a lifeline");
      enlisted.push_back({std::move(packet.fds[0]), std::move(packet.fds[1])});
    }

    // The kernel hands over an init's children before its pidfd reports its death.
    const Sweep::Outcome outcome = TRY(sweep.round());
    if (outcome == Sweep::Outcome::all_gone)
      std::erase_if(enlisted, [](const Enlisted& each) { return !each.init; });
    timeout_ms = outcome == Sweep::Outcome::all_gone ? -1 : outcome == Sweep::Outcome::dying ? 100 : 0;
  }
}

/// Any process of the cell can list the reaper's mounts, so it keeps none but /proc.
Result<> enter_bare_root(const std::string& stage_path) {
  if (::unshare(CLONE_NEWNS) != 0) return fail_errno("cannot create a mount namespace");
  const Stage stage = TRY(Stage::open(stage_path));
  const Fd proc = TRY(clone_tree(stage.open_in_root("/proc").get(), read_only_attributes));
  const Fd root = TRY(new_filesystem("tmpfs", {{"mode", "0755"}}, writable_attributes));
  TRY(attach(root.get(), stage.root()));
  if (::mkdirat(root.get(), "proc", 0555) != 0) return fail_errno("cannot create /proc");
  TRY(attach(proc.get(), Fd(::openat(root.get(), "proc", O_PATH | O_CLOEXEC)).get()));
  return pivot_into(root.get());
}

/// Gives the PID namespace.
Result<Fd> set_up_reaper(const std::string& stage_path, int network, const Filter& filter) {
  Fd pid_namespace(::open("/proc/self/ns/pid", O_RDONLY | O_CLOEXEC));
  if (!pid_namespace) return fail_errno("cannot open the PID namespace");
  {
    const Stage stage = TRY(Stage::open(stage_path));
    TRY(mount_proc(stage));
  }
  TRY(enter_bare_root(stage_path));
  if (::setns(network, CLONE_NEWNET) != 0) return fail_errno("cannot enter the cell's network");
  // It holds two descriptors for each command.
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  if (::setrlimit(RLIMIT_NOFILE, &files) != 0) return fail_errno("cannot raise the limit on open files");
  TRY(adopt_orphans());
  TRY(drop_capabilities());
  TRY(become_untraceable());
  TRY(install_filter(filter));
  return pid_namespace;
}

/// The helper's own descriptors must close when the helper does.
void close_all_but(std::array<int, 3> kept) {
  std::ranges::sort(kept);
  unsigned first = 0;
  for (const int fd : kept) {
    if (std::cmp_less(first, fd)) ::close_range(first, fd - 1, 0);
    first = fd + 1;
  }
  ::close_range(first, ~0U, 0);
}

[[noreturn]] void run_reaper(const std::string& stage, int network, int helper, const Filter& filter,
                             int channel) {
  close_all_but({network, helper, channel});
  const auto pid_namespace = set_up_reaper(stage, network, filter);
  const int handle = pid_namespace ? pid_namespace->get() : -1;
  std::vector<Enlisted> enlisted;
  if (!pid_namespace) {
    std::ignore = send_packet(channel, encode(pid_namespace.error()));
  } else if (send_packet(channel, "", std::span(&handle, 1))) {
    std::ignore = watch_over_inits(channel, helper, enlisted);
  }
  // The kernel would do this too, but only after it had closed the lifelines.
  ::kill(-1, SIGKILL);
  ::_exit(1);
}

}  // namespace

Result<Reaper> start_reaper(const std::string& stage, int network, int helper, const Filter& filter) {
  auto channel = TRY(make_channel());
  const pid_t pid = TRY(fork_with(CLONE_NEWPID));
  if (pid == 0) run_reaper(stage, network, helper, filter, channel.second.get());
  channel.second.reset();
  Packet answer = TRY(receive_packet(channel.first.get()));
  if (answer.fds.size() == 1) return Reaper{pid, std::move(answer.fds[0]), std::move(channel.first)};
  Error error = TRY(decode<Error>(answer.bytes));
  return std::unexpected(std::move(error));
}

Result<> enlist(const Reaper& reaper, const Lifeline& lifeline) {
  const Fd self = open_process(::getpid());
  if (!self) return fail_errno("cannot open a pidfd");
  return send_packet(reaper.channel.get(), "", std::array{self.get(), lifeline.cells_end.get()});
}

}  // namespace cordon::sandbox
