// Adding Cordon's server and hook to a client's configuration and turning the client's own tools off, and the
// reverse. Each function gives what to tell the user. Guidance depends on the installed clients, so the
// caller publishes it afterwards.

#pragma once

#include <string>
#include <vector>

#include "setup/clients/clients.h"
#include "setup/edit/session.h"

namespace cordon::setup {

struct Installed {
  /// The first line says what was done.
  std::string summary;
  /// The client's own tools.
  std::vector<std::string> turned_off;
  std::vector<std::string> stays_open;
};

/// A hook that is installed stays, with or without `hooks`.
Result<Installed> install(EditSession& session, const Target& target, bool hooks);
Result<std::string> uninstall(EditSession& session, const Target& target);

}  // namespace cordon::setup
