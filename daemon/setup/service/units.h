// The text of one workspace's systemd units and environment file, written and read back. No I/O.

#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "commands/cell/variables.h"

namespace cordon::service {

/// What `cordon service install` made for a workspace. It is kept in the socket unit, and has no secret.
struct Installation {
  std::string workspace;
  /// The workspace's state folder, which has the tokens. Its name is the instance's.
  std::string state_folder;
  /// Not in the state folder: the daemon can write there, and could set LD_PRELOAD for its next start.
  std::string environment_file;
  std::string program;
  /// An IP address, as in a URL.
  std::string host;
  uint16_t port = 0;
  /// Where clients connect.
  std::string url;
  /// The server's flags, besides --workspace, --host and --port.
  std::vector<std::string> flags;
  /// The host folders that its commands can change.
  std::vector<std::string> writable;
  mode_t umask = 022;

  std::string service_unit() const;
  std::string socket_unit() const;
};

/// These fill in the shipped templates. They refuse what systemd has no way to read back.
Result<std::string> service_text(const Installation& installation);
Result<std::string> socket_text(const Installation& installation);

/// The reverse of socket_text(). Nothing for a unit that Cordon did not write.
Result<std::optional<Installation>> parse_socket_text(std::string_view text);

/// Whether an EnvironmentFile= can hold this variable.
bool fits_environment_file(std::string_view name, std::string_view value);
std::string environment_text(const cell::Variables& variables);
/// The reverse of environment_text().
cell::Variables parse_environment_text(std::string_view text);

}  // namespace cordon::service
