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
