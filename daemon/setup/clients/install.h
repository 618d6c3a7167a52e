#pragma once

#include <string>

#include "setup/clients/clients.h"
#include "setup/clients/desk.h"

// Cordon's entries in a client's configuration. Each function gives what to tell the user.
namespace cordon::setup {

struct Target {
  const Client& client;
  /// Whose configuration it is: a workspace's, or if empty the user's.
  std::string scope;
  /// The workspace that the entry names. Empty leaves that to the client.
  std::string workspace;
  /// How the client is to start Cordon.
  std::string program;
};

/// A hook that is installed stays, with or without `hooks`.
Result<std::string> install(Desk& desk, const Target& target, bool hooks);
Result<std::string> uninstall(Desk& desk, const Target& target);

}  // namespace cordon::setup
