// The control sockets of a workspace's daemons: where they are, and connecting to one.

#pragma once

#include <sys/un.h>

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/fd.h"

namespace cordon::control {

/// It stays when the last daemon has ended, and so shows that the workspace has been served.
std::string sockets_folder(const std::string& state_folder);

/// Nothing for a path that is too long.
std::optional<sockaddr_un> unix_address(const std::string& path);

/// It does not block.
Result<Fd> open_unix_socket();

/// Fails unless the other end runs as this process's user.
Result<> check_peer(int socket);

struct Connection {
  /// The socket's name, which starts with the daemon's process id.
  std::string daemon;
  Result<Fd> socket;
};

/// Connects to the daemon `only`, or to all in the order of their names. It never waits. It leaves out those
/// that have died, and removes their sockets.
std::vector<Connection> connect_to_daemons(const std::string& state_folder, const std::string& only = "");

}  // namespace cordon::control
