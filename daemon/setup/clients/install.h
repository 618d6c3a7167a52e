// Adding Cordon's server and hook to a client's configuration, and taking them out. Each function gives what
// to tell the user. Guidance depends on the installed clients, so the caller publishes it afterwards.

#pragma once

#include <string>

#include "setup/clients/clients.h"
#include "setup/edit/session.h"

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
Result<std::string> install(EditSession& session, const Target& target, bool hooks);
Result<std::string> uninstall(EditSession& session, const Target& target);

}  // namespace cordon::setup
