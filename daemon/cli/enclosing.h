// Finding the workspace when a subcommand is run in one of its subfolders.

#pragma once

#include <string_view>

#include "server/setup.h"

namespace cordon::cli {

/// Like server::set_up(). Where no workspace is named, a subcommand that works on an existing one gets the
/// one around the current folder. Those that set a workspace up, such as `install`, keep the current folder.
Result<server::Setup> set_up_for(std::string_view subcommand, settings::Values flags);

}  // namespace cordon::cli
