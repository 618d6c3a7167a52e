// The layer that runs git for commands. `.git` is read-only to a command, and is writable only for the life
// of a git process: a sibling of the command, with its folder, streams and signals. So a server never holds
// `.git`, and nothing else in `git commit | tail` gets to write it.

#pragma once

#include <memory>

#include "commands/cell/launcher.h"
#include "commands/layer.h"
#include "permissions/gate.h"

namespace cordon::git_layers {

/// It must come after the guards. The arguments must outlive it.
std::unique_ptr<commands::Layer> make_service_layer(const workspace::Workspace& workspace,
                                                    const permissions::Gate& gate, cell::Launcher& launcher);

}  // namespace cordon::git_layers
