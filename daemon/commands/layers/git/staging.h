// The layer for commands that can write `.git`. It keeps what they write there from harming the user's own
// git.
//
// In place of `config` they see a symlink to a copy in their private folder, and git follows a symlink when
// it writes a configuration. Once the command has ended, the harmless changes to the copy land and the rest
// are held. So a setting that names a program is never in place, not even for a moment.
//
// It also hides the records of worktrees that only the sandbox has.

#pragma once

#include <memory>

#include "commands/cell/confinement.h"
#include "commands/layer.h"

namespace cordon::git_layers {

/// It must come before the guards. The arguments must outlive it.
std::unique_ptr<commands::Layer> make_staging_layer(const workspace::Workspace& workspace,
                                                    const cell::Confinement& confinement);

}  // namespace cordon::git_layers
