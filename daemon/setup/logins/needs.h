// Guessing which logins a project needs, for `cordon doctor`.

#pragma once

#include <string>
#include <vector>

#include "workspace/root/workspace.h"

namespace cordon::logins {

struct NeededLogin {
  std::string host;
  /// Such as "the remote origin".
  std::string reason;
  /// The credential that goes there. Where it is empty, `command` would add one.
  std::string credential;
  std::string command;
};

struct NeededLogins {
  std::vector<NeededLogin> logins;
  /// Settings of the user's package managers that commands do not get.
  std::vector<std::string> problems;
};

/// From the remotes, the registries that the project names, and those for which the user has a login.
NeededLogins find_needed_logins(const workspace::Workspace& workspace);

}  // namespace cordon::logins
