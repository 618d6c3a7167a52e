#pragma once

#include "base/error.h"
#include "config/config_file.h"
#include "config/settings.h"
#include "confinement/programs.h"
#include "workspace/workspace.h"

namespace cordon::server {

/// What every subcommand starts from: the settings and the open workspace.
struct Setup {
  config::Settings settings;
  confinement::Programs programs;
  workspace::Workspace workspace;
};

/// Loads the settings, stops being root where the workspace is someone else's, and opens the workspace.
/// It rewrites the environment, so call it while no other thread can read that.
Result<Setup> set_up(const config::Values& flags);

}  // namespace cordon::server
