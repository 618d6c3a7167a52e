#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sandbox/streams.h"
#include "sandbox/view.h"

namespace cordon::sandbox {

/// What all the commands of one workspace share.
struct CellPlan {
  View view;
  /// An empty host folder. The helper builds the root on it, in its own mount namespace.
  std::string stage;
  /// The soft RLIMIT_NOFILE that commands start with.
  uint64_t open_files = 1024;
};

/// How much of the view a command can use.
enum class Reach : uint8_t {
  /// It reads the Mount::Kind::system entries, and nothing else.
  system,
  /// It reads everything and changes nothing.
  read_only,
  everything,
};

enum class Network : uint8_t {
  /// It cannot create a socket.
  none,
  /// The cell's loopback.
  cell,
  /// The host's own network namespace.
  host,
};

/// One command.
struct Launch {
  /// An absolute path in the view. Empty when the program comes as a descriptor.
  std::string program;
  std::vector<std::string> argv;
  /// NAME=VALUE.
  std::vector<std::string> environment;
  /// An absolute path in the view.
  std::string workdir = "/";
  Streams streams;
  Reach reach = Reach::everything;
  Network network = Network::cell;
  /// Host paths that this command alone sees, of kind `read_only` or `writable`.
  View granted;
  /// Applied in order, after `granted`.
  std::vector<Guard> guards;
};

}  // namespace cordon::sandbox
