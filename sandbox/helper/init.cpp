#include "init.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <tuple>

#include "base/io.h"
#include "base/path.h"
#include "command.h"
#include "filesystem.h"
#include "guards.h"
#include "landlock.h"
#include "mounts.h"
#include "namespaces.h"
#include "privileges.h"
#include "sandbox/channel.h"
#include "sandbox/messages.h"
#include "stage.h"
#include "supervise.h"
#include "terminal.h"
#include "tree.h"

namespace cordon::sandbox {
namespace {

struct Confined {
  Landmarks landmarks;
  OpenStreams streams;
  /// In the full tier: the mount namespace, and the listener of the door if there is one.
  Fd mounts;
  Fd door;
  /// The command enters it a second time, which puts it in a domain below init's. Empty in Tier::off.
  Fd ruleset;
  Fd listener;
};

Result<> enter_root(const CellPlan& plan, const Enclosure& enclosure, Confined& confined) {
  Landmarks& landmarks = confined.landmarks;
  confined.mounts = Fd(::open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC));
  if (!confined.mounts) return fail_errno("cannot open the mount namespace");
  Stage stage = TRY(Stage::open(plan.stage));
  // These need the host's mounts, so they come before the pivot.
  TRY(check_root_is_current(stage, plan.view, landmarks));
  TRY(mount_granted(stage, plan.view, enclosure.granted));
  if (!enclosure.private_folder.empty())
    TRY(mount_private_folder(stage, join_path(plan.private_folders, enclosure.private_folder), landmarks));
  if (enclosure.has_door) confined.door = TRY(mount_door(stage));
  // After the granted paths, so that no grant covers a guard.
  TRY(apply_guards(stage, reachable_guards(stage, plan.view, enclosure.guards), landmarks));
  stage.tidy();
  // Landlock does not stop chmod or utimes, so "no writing" is also a matter of mounts.
  TRY(change_mount(stage.root(), {.attr_set = MOUNT_ATTR_RDONLY},
                   enclosure.view_access == ViewAccess::everything ? 0 : AT_RECURSIVE));
  return pivot_into(stage.root());
}

Result<> enter_cell(const PreparedCell& cell, const Enclosure& enclosure, Confined& confined) {
  if (enclosure.network != Network::host && ::setns(cell.network.get(), CLONE_NEWNET) != 0) {
    return fail_errno("cannot enter the cell's network");
  }
  // This moves only the children that are forked from here on.
  if (::setns(cell.reaper.pid_namespace.get(), CLONE_NEWPID) != 0)
    return fail_errno("cannot enter the cell's PID namespace");
  return enter_root(cell.plan, enclosure, confined);
}

/// The daemon might have been taken over, so its word is not enough to bring a host path in.
Result<> check_grants(const PreparedCell& cell, const View& granted) {
  TRY(check_view(granted));
  for (const Mount& grant : granted) TRY(ask_at_door(cell.broker, encode(grant)));
  ::close(cell.broker);
  return {};
}

/// The confinement, step by step.
Result<Confined> confine(const PreparedCell& cell, const Enclosure& enclosure, int program) {
  const Tier tier = cell.plan.tier;
  Confined confined;
  TRY(check_grants(cell, enclosure.granted));
  if (enclosure.private_folder.find_first_not_of("0123456789") != std::string::npos)
    return fail(Code::sandbox_unavailable, "a private folder is named by a number");
  if (tier == Tier::full) TRY(enter_cell(cell, enclosure, confined));
  confined.streams = TRY(open_streams(enclosure.streams));
  if (tier == Tier::off) return confined;

  confined.ruleset = TRY(make_ruleset(cell.plan, enclosure, program, confined.streams));
  TRY(drop_capabilities());
  TRY(become_untraceable());
  if (!enter_domain(confined.ruleset.get())) return fail_errno("cannot enter the Landlock domain");
  // Last, because it forbids the calls that the steps above make.
  confined.listener = TRY(install_command_filter(cell.filters, enclosure.network));
  return confined;
}

/// The packet's one descriptor, or -1. More than one is refused: a compromised daemon could send a host
/// folder, and start the command in it with a workdir of /proc/self/fd/N. The one that is accepted is used as
/// the program or the cgroup, and a folder fails as either.
Result<int> only_descriptor(const Packet& packet) {
  if (packet.fds.size() > 1) return fail(Code::sandbox_unavailable, "a request with too many descriptors");
  return packet.fds.empty() ? -1 : packet.fds[0].get();
}

/// Moves the packet's first three descriptors into `streams`. A folder is refused for the same reason.
Result<> take_passed_streams(Packet& packet, OpenStreams& streams) {
  if (packet.fds.size() < streams.standard.size() || std::ranges::any_of(packet.fds, is_folder, &Fd::get))
    return fail(Code::sandbox_unavailable, "a request without its streams");
  std::move(packet.fds.begin(), packet.fds.begin() + std::ssize(streams.standard), streams.standard.begin());
  packet.fds.erase(packet.fds.begin(), packet.fds.begin() + std::ssize(streams.standard));
  return {};
}

struct Running {
  pid_t command = 0;
  OpenStreams streams;
  RootCalls root_calls;
  MemoryWatch memory;
};

/// If the helper dies, so does every command.
Result<> tie_to_helper(const PreparedCell& cell) {
  if (::prctl(PR_SET_PDEATHSIG, signal_that_ends_init(cell.plan.tier), 0, 0, 0) != 0)
    return fail_errno("cannot tie init to the helper");
  // If the helper died before that call, no signal will come, so look.
  pollfd ended{.fd = cell.helper, .events = POLLIN};
  if (::poll(&ended, 1, 0) == 0) return {};
  return fail_peer_ended();
}

/// Any process of the cell can list the mounts and the sockets of any other, so init becomes one of them only
/// when it has left the host's behind. No process can change its PID namespace, so a fork takes its place.
Result<> join_cells_processes(const PreparedCell& cell, const Lifeline& lifeline) {
  const pid_t successor = TRY(fork_with(CLONE_PARENT));
  if (successor != 0) ::_exit(0);
  TRY(tie_to_helper(cell));
  return enlist(cell.reaper, lifeline);
}

/// After a fork, the first write to each page of the heap is a fault, and the allocator touches most of them
/// when it is next asked for much. This has that happen before the command arrives.
void rehearse() {
  constexpr size_t usual_variables = 64;
  const Execution sample{.environment = std::vector(usual_variables, std::string(usual_variables, 'x'))};
  std::ignore = decode<Execution>(encode(sample));
}

[[noreturn]] void exit_with_tree(Tier tier, int channel, const Lifeline& lifeline, int status) {
  if (tier != Tier::full) end_tree();
  // The reaper cannot tell whose orphans it has, and one that is slow to die should not hold up this end.
  if (lifeline.cells_end && !has_children()) {
    ::shutdown(channel, SHUT_RDWR);
    ::shutdown(lifeline.cells_end.get(), SHUT_WR);
  }
  ::_exit(status);
}

Result<Running> start(const PreparedCell& cell, int channel, Lifeline& lifeline) {
  TRY(tie_to_helper(cell));
  // Now, because the command's filter may forbid sockets.
  if (cell.plan.tier == Tier::full) std::tie(lifeline.daemons_end, lifeline.cells_end) = TRY(make_channel());
  const Packet first = TRY(receive_packet(channel));
  const Enclosure enclosure = TRY(decode<Enclosure>(first.bytes));
  const int program = TRY(only_descriptor(first));
  Confined confined = TRY(confine(cell, enclosure, program));
  if (cell.plan.tier == Tier::full) TRY(join_cells_processes(cell, lifeline));
  if (cell.plan.tier != Tier::full) lifeline.daemons_end = open_process(::getpid());
  if (!lifeline.daemons_end) return fail_errno("cannot open a pidfd");
  TRY(adopt_orphans());
  TRY(start_session(confined.streams));

  rehearse();
  // A spare waits here, with no more rights than its command will have.
  Packet second = TRY(receive_packet(channel));
  const Execution execution = TRY(decode<Execution>(second.bytes));
  if (execution.init == Execution::Init::spare) TRY(confined.landmarks.check());
  TRY(unlock_terminals(confined.streams));
  if (enclosure.streams.input == Stream::passed) TRY(take_passed_streams(second, confined.streams));
  if (execution.umask >= 0) ::umask(execution.umask);
  const int cgroup = TRY(only_descriptor(second));
  const MemoryWatch memory(cell.plan.tier, execution.memory);
  const pid_t command =
      TRY(spawn_command(execution, {program, cgroup}, confined.streams, confined.ruleset.get()));

  std::vector<int> fds{lifeline.daemons_end.get()};
  if (confined.mounts) fds.push_back(confined.mounts.get());
  for (const Fd& end : confined.streams.daemon_ends) fds.push_back(end.get());
  if (confined.door) fds.push_back(confined.door.get());
  // The command has run, so no failure may be reported from here on: the daemon would try again.
  if (!send_packet(channel, encode(Readiness{}), fds)) exit_with_tree(cell.plan.tier, channel, lifeline, 1);
  lifeline.daemons_end.reset();
  // Closing the daemon's end of stdin must give the command EOF.
  confined.streams.daemon_ends.clear();
  // Whoever reads a passed stream waits for its end, which init's copy must not put off.
  if (enclosure.streams.input == Stream::passed) confined.streams.standard = {};
  return Running{
      command, std::move(confined.streams), {std::move(confined.listener), cell.filters.pass}, memory};
}

}  // namespace

void run_init(const PreparedCell& cell, const Fd& channel) {
  Lifeline lifeline;
  auto running = start(cell, channel.get(), lifeline);
  if (!running) send_failure(channel.get(), running.error());
  const bool supervised = running && supervise(cell.plan.tier, channel.get(), running->command,
                                               running->streams.standard[STDIN_FILENO].get(),
                                               running->root_calls, running->memory);
  // The streams end before the daemon hears that the tree has.
  if (running && cell.plan.tier == Tier::full) running->streams = {};
  exit_with_tree(cell.plan.tier, channel.get(), lifeline, supervised ? 0 : 1);
}

void send_failure(int channel, const Error& error) {
  // If the daemon has gone there is nobody to tell.
  std::ignore =
      send_packet(channel, encode(Readiness{.failure = error.message, .system_error = error.system_error}));
}

}  // namespace cordon::sandbox
