// Whether a push keeps the commits that the remote has. Git's protocol does not say.

#pragma once

#include <stop_token>
#include <string>

#include "commands/cell/launcher.h"

namespace cordon::network {

enum class Descent { proven, none, unknown };

/// Whether the commit `newer` descends from `older`. A command can forge objects, grafts and commit graphs,
/// so git only suggests the way, and each step is checked against its hash. `git_folder` is empty for the
/// workspace's repository.
Descent find_descent(cell::Launcher& launcher, const std::string& git_folder, const std::string& older,
                     const std::string& newer, const std::stop_token& cancelled);

}  // namespace cordon::network
