#pragma once

#include <string>

#include "base/error.h"
#include "commands/cell/programs.h"
#include "settings/config_file.h"
#include "settings/settings.h"
#include "workspace/root/workspace.h"

// The first steps of the server and of every subcommand, and the check that this is the required build.
namespace cordon::server {

/// What every subcommand starts from: the settings and the open workspace.
struct Setup {
  settings::Settings settings;
  cell::Programs programs;
  workspace::Workspace workspace;
  /// The variables that credentials come from. The first Runtime passes them to its broker, and closes this.
  mutable Fd withheld;
};

/// Loads the settings, stops being root where the workspace is someone else's, and opens the workspace.
/// It rewrites the environment, so call it while no other thread can read that.
Result<Setup> set_up(const settings::Values& flags);

/// What --identity-json prints.
Result<std::string> identity_json();

/// Fails unless the programs have the digest that --require-digest names. Reads nothing without that setting.
Result<> check_required_digest(const settings::Settings& settings, const cell::Programs& programs);

}  // namespace cordon::server
