// The layer that hides secrets from each command, makes Git's data and protected files read-only, keeps those
// guards in place while it runs, and has the quarantine watch the rest.
//
// A secret fails to open rather than looking empty, so that `git add` cannot stage an empty version of it.
// The target of a symlink, a `.git` file or a Git setting is known only while Cordon can read what points to
// it. If that lies in a folder that cannot be listed, a target elsewhere is not guarded.

#pragma once

#include <memory>

#include "commands/cell/confinement.h"
#include "commands/layer.h"
#include "settings/settings.h"
#include "workspace/root/workspace.h"
#include "workspace/tree/path_classes.h"

namespace cordon::guards {

/// The arguments must outlive it.
std::unique_ptr<commands::Layer> make_layer(const workspace::Workspace& workspace,
                                            const settings::Settings& settings, tree::PathClasses& classes,
                                            cell::Confinement& confinement);

}  // namespace cordon::guards
