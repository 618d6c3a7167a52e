#include "init.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <csignal>
#include <tuple>

#include "command.h"
#include "filesystem.h"
#include "landlock.h"
#include "mounts.h"
#include "privileges.h"
#include "proc.h"
#include "sandbox/channel.h"
#include "sandbox/messages.h"
#include "stage.h"
#include "supervise.h"
#include "terminal.h"
#include "tree.h"

namespace cordon::sandbox {
namespace {

Result<> enter_root(const CellPlan& plan, const Launch& launch) {
  Stage stage = TRY(Stage::open(plan.stage));
  // These need the host's mounts, so they come before the pivot.
  TRY(check_root_is_current(stage, plan.view));
  TRY(mount_granted(stage, plan.view, launch.granted));
  TRY(mount_proc(stage));
  // After the granted paths, so that no grant covers a guard.
  TRY(apply_guards(stage, launch.guards));
  // Landlock does not stop chmod or utimes, so "no writing" is also a matter of mounts.
  TRY(change_mount(stage.root(), {.attr_set = MOUNT_ATTR_RDONLY},
                   launch.reach == Reach::everything ? 0 : AT_RECURSIVE));
  return pivot_into(stage.root());
}

Result<> enter_cell(const PreparedCell& cell, const Launch& launch) {
  if (launch.network != Network::host && ::setns(cell.network.get(), CLONE_NEWNET) != 0) {
    return fail_errno("cannot enter the cell's network");
  }
  return enter_root(cell.plan, launch);
}

struct Running {
  pid_t command = 0;
  OpenStreams streams;
  /// For the command to enter once more. Empty in Tier::off.
  Fd ruleset;
};

/// The confinement, step by step.
Result<Running> confine(const PreparedCell& cell, const Launch& launch, int program) {
  const Tier tier = cell.plan.tier;
  TRY(tier == Tier::full ? enter_cell(cell, launch) : adopt_orphans());
  Running running;
  running.streams = TRY(open_streams(launch.streams));
  if (tier == Tier::off) return running;

  running.ruleset = TRY(make_ruleset(cell.plan, launch, program, running.streams));
  TRY(drop_capabilities());
  // The command runs as the same user. This keeps it from tracing init or opening init's descriptors.
  if (::prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0) return fail_errno("cannot make init untraceable");
  if (!enter_domain(running.ruleset.get())) return fail_errno("cannot enter the Landlock domain");
  // Last, because it forbids the calls that the steps above make.
  TRY(install_filter(cell.filters.command.at(static_cast<size_t>(launch.network))));
  return running;
}

Result<Running> start(const PreparedCell& cell, int channel) {
  // A second lifeline beside the channel: if the helper dies, so does every command.
  if (::prctl(PR_SET_PDEATHSIG, signal_that_ends_init(cell.plan.tier), 0, 0, 0) != 0)
    return fail_errno("cannot tie init to the helper");
  // The helper ignores SIGCHLD, which would lose the exit status here, and be inherited by the command.
  std::signal(SIGCHLD, SIG_DFL);

  const Packet request = TRY(receive_packet(channel));
  auto [launch, descriptors] = TRY(decode<LaunchRequest>(request.bytes));
  boost::pfr::for_each_field(descriptors, [&](int& fd) { fd = fd < 0 ? -1 : request.fds.at(fd).get(); });
  Running running = TRY(confine(cell, launch, descriptors.program));

  const Fd self(static_cast<int>(::syscall(SYS_pidfd_open, ::getpid(), 0)));
  if (!self) return fail_errno("cannot open a pidfd");
  running.command = TRY(spawn_command(launch, descriptors, running.streams, running.ruleset.get()));

  std::vector<int> fds{self.get()};
  for (const Fd& end : running.streams.daemon_ends) fds.push_back(end.get());
  TRY(send_packet(channel, encode(Readiness{}), fds));
  // Closing the daemon's end of stdin must give the command EOF.
  running.streams.daemon_ends.clear();
  return running;
}

}  // namespace

void run_init(const PreparedCell& cell, const Fd& channel) {
  const auto running = start(cell, channel.get());
  if (!running) send_failure(channel.get(), running.error());
  const bool supervised = running && supervise(cell.plan.tier, channel.get(), running->command,
                                               running->streams.standard[STDIN_FILENO].get());
  end_tree();
  ::_exit(supervised ? 0 : 1);
}

void send_failure(int channel, const Error& error) {
  // If the daemon has gone there is nobody to tell.
  std::ignore =
      send_packet(channel, encode(Readiness{.failure = error.message, .system_error = error.system_error}));
}

}  // namespace cordon::sandbox
