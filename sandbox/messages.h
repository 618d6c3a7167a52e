#pragma once

#include <csignal>
#include <cstdint>
#include <string>
#include <vector>

#include "sandbox/launch.h"
#include "sandbox/process.h"

// On the helper's channel the broker sends a CellPlan and gets a Readiness. After that, the daemon sends
// packets that are each an Errand with one end of a new channel, and the helper forks a child that owns it.
//
// On init's channel the daemon sends an Enclosure, then an Execution, and gets a Readiness. After that it
// sends Orders and gets Reports. Init exits when the daemon's end closes,
// however that comes about.
namespace cordon::sandbox {

/// Where the helper finds its channel.
inline constexpr int helper_channel_fd = 3;

/// In the full tier, the cell's reaper kills what a dead init leaves. In the other tiers init must
/// survive the signal, to kill the command's processes itself.
inline int signal_that_ends_init(Tier tier) {
  return tier == Tier::full ? SIGKILL : SIGTERM;
}

enum class Errand : uint8_t {
  /// The child becomes a command's init.
  launch,
  /// The child takes a SocketKind, answers with a Readiness that carries a socket, and exits.
  open_socket,
  /// The child takes a list of Guards with a command's mount namespace, applies those that are not in place
  /// there, answers with a Readiness, and exits.
  guard,
  /// The helper itself answers, with the list of Cell::disowned_folders.
  list_disowned,
  /// The helper itself kills every command, answers with a Readiness once they have gone, and exits.
  end,
};

struct SocketKind {
  int32_t family = 0;
  bool is_udp = false;
};

/// The part of a Launch that init needs to confine itself, which a spare gets ahead of time. Its packet
/// carries LaunchDescriptors::program, if there is one.
struct Enclosure {
  Streams streams;
  ViewAccess view_access = ViewAccess::everything;
  Network network = Network::cell;
  View granted;
  std::vector<Guard> guards;
  std::string private_folder;
  bool has_door = false;
};

/// The rest of a Launch: the program to run. Its packet carries those of LaunchDescriptors::streams and
/// `cgroup` that are in use.
struct Execution {
  /// A spare was confined some time ago, so it first checks that its mounts still hold.
  enum class Init : uint8_t { fresh, spare };

  Init init = Init::fresh;
  std::string program;
  std::vector<std::string> argv;
  std::vector<std::string> environment;
  std::string workdir;
  uint64_t max_processes = 0;
  int32_t niceness = 0;
  int32_t umask = -1;
  MemoryLimits memory;
  Shortcut shortcut;
};

struct Readiness {
  /// Why set-up failed. Empty on success, when init's packet carries its lifeline and its mount namespace in
  /// the full tier, or else a pidfd of itself, and then those of StreamEnds that are in use.
  std::string failure;
  int32_t system_error = 0;
  /// From the helper: the `copy_on_write` targets that show an empty folder instead.
  std::vector<std::string> empty_caches;
};

/// A TCP connection over IPv4, with every number in network order.
struct Connection {
  struct End {
    uint32_t address = 0;
    uint16_t port = 0;
  };
  End client;
  End server;
};

struct Order {
  enum class Kind : uint8_t {
    report_activity,
    signal_all,
    /// Its packet carries a channel, on which init answers with a bool.
    recognize_connection,
    /// The same, with a list of ports.
    list_ports,
    /// Init ends the command after `milliseconds`.
    end_after,
  };
  Kind kind = Kind::report_activity;
  int32_t signal = 0;
  Connection connection;
  int64_t milliseconds = 0;
};

struct Report {
  enum class Kind : uint8_t { exited, activity, overrun };
  Kind kind = Kind::exited;
  Exited exited;
  Activity activity;
  Overrun overrun = Overrun::none;
};

}  // namespace cordon::sandbox
