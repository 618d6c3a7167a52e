// The layer that hides secrets from each command, makes Git's data and protected files read-only, and reports
// protected files that appear while the command runs.
//
// A secret fails to open rather than looking empty, so that `git add` cannot stage an empty version of it.
// The target of a symlink, a `.git` file or a Git setting is known only while Cordon can read what points to
// it. If that lies in a folder that cannot be listed, a target elsewhere is not guarded.

#pragma once

#include <memory>

#include "commands/layer.h"
#include "settings/settings.h"
#include "workspace/root/workspace.h"
#include "workspace/tree/path_classes.h"

namespace cordon::guards {

/// Turns the path classes into each command's guards. The arguments must outlive it.
Result<std::unique_ptr<commands::Layer>> make_layer(const workspace::Workspace& workspace,
                                                    const settings::Settings& settings,
                                                    tree::PathClasses& classes);

}  // namespace cordon::guards
