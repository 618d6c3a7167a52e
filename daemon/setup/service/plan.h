// Deciding what `cordon service install` installs: the port, the flags and the variables. It refuses a
// service that the agent could change, since a service runs outside the sandbox.

#pragma once

#include <span>
#include <string>
#include <vector>

#include "settings/config_file.h"
#include "settings/settings.h"
#include "setup/service/units.h"
#include "workspace/root/workspace.h"

namespace cordon::service {

/// What the operator asked `cordon service install` for.
struct Request {
  const workspace::Workspace& workspace;
  const settings::Settings& settings;
  /// As they were typed. Settings from config.toml stay there, and the service reads them when it starts.
  const settings::Values& flags;
  /// Where Cordon's helper programs are.
  std::string helper_folder;
  /// Replace the token of an earlier installation.
  bool new_token = false;
};

struct Plan {
  Installation installation;
  /// For the environment file, which only its owner can read. They may be secret.
  cell::Variables variables;
  std::vector<std::string> warnings;
};

/// Decides what to install, and writes nothing. `installed` are the services that there are, of any
/// workspace.
Result<Plan> make_plan(const Request& request, std::span<const Installation> installed);

}  // namespace cordon::service
