// What the daemon asks of the sandbox, as plain data: a plan for the cell, and a launch for each command.

#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/streams.h"
#include "sandbox/view.h"

namespace cordon::sandbox {

enum class Tier : uint8_t {
  /// Namespaces, Landlock and seccomp.
  full,
  /// Landlock and seccomp alone. Commands see the host's own paths, processes and network.
  landlock,
  /// Nothing but an init that ends the tree.
  off,
};

inline std::string_view name_of(Tier tier) {
  return tier == Tier::full ? "full" : tier == Tier::landlock ? "landlock" : "off";
}

/// Where a command of the full tier finds Launch::private_folder, and the socket of Launch::has_door.
inline constexpr std::string_view private_folder_path = "/.cordon/private";
inline constexpr std::string_view door_path = "/.cordon/door";

/// What all the commands of one workspace share.
struct CellPlan {
  Tier tier = Tier::full;
  View view;
  /// An empty host folder. The helper builds the root on it, in its own mount namespace.
  std::string stage;
  /// The host folder that holds each Launch::private_folder.
  std::string private_folders;
  /// The soft RLIMIT_NOFILE that commands start with.
  uint64_t open_files = 1024;
};

/// How much of the view a command can use.
enum class ViewAccess : uint8_t {
  /// It reads the Mount::Kind::system entries, and nothing else.
  system,
  /// It reads everything and changes nothing.
  read_only,
  everything,
};

enum class Network : uint8_t {
  /// It cannot create a socket.
  none,
  /// The cell's loopback. The landlock tier has none, so there it cannot create an IP socket.
  cell,
  /// The host's own network namespace.
  host,
};

/// In bytes, for init to watch where no cgroup enforces them (helper/memory.h). With 0 it does not.
struct MemoryLimits {
  uint64_t own = 0;
  /// Of all the cell's commands, with its /tmp.
  uint64_t total = 0;
};

/// A program to execute in place of the shell that would only have found it. It gets the variables that the
/// shell would add. If it is not found or cannot be executed, the shell runs after all, and says why.
struct Shortcut {
  /// Paths in the view. The first that holds an executable file is the program.
  std::vector<std::string> places;
  std::vector<std::string> argv;
};

/// One command.
struct Launch {
  /// An absolute path in the view. Empty when the program comes as a descriptor.
  std::string program;
  std::vector<std::string> argv;
  Shortcut shortcut;
  /// NAME=VALUE.
  std::vector<std::string> environment;
  /// An absolute path in the view.
  std::string workdir = "/";
  Streams streams;
  ViewAccess view_access = ViewAccess::everything;
  Network network = Network::cell;
  /// Host paths that this command alone sees, of kind `read_only` or `writable`.
  View granted;
  /// Applied in order, after `granted`. The landlock tier can only hide, and only in read-only entries.
  std::vector<Guard> guards;
  /// A name in CellPlan::private_folders, or empty. No other command can reach that folder.
  std::string private_folder;
  /// In the full tier: the command gets a Unix socket that no other can reach, and the daemon its listener.
  bool has_door = false;
  /// Negative for the one that Cordon started with.
  int32_t umask = -1;
  /// RLIMIT_NPROC, soft and hard. 0 leaves it alone.
  uint64_t max_processes = 0;
  /// Added to the command's nice value.
  int32_t niceness = 0;
  MemoryLimits memory;
};

/// Descriptors that go with a Launch. The caller keeps them, and -1 means none.
struct LaunchDescriptors {
  /// The program, where Launch::program is empty.
  int program = -1;
  /// A cgroup's `cgroup.procs`, open for writing. The command joins it before it executes. Init stays out.
  int cgroup = -1;
  /// For Stream::passed: stdin, stdout and stderr. None may be a folder.
  std::array<int, 3> streams{-1, -1, -1};
};

}  // namespace cordon::sandbox
