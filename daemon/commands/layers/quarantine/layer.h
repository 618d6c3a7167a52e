#pragma once

#include <memory>

#include "commands/layer.h"
#include "workspace/root/workspace.h"
#include "workspace/tree/path_classes.h"

namespace cordon::quarantine {

/// The arguments must outlive it.
std::unique_ptr<commands::Layer> make_layer(const workspace::Workspace& workspace,
                                            tree::PathClasses& classes);

}  // namespace cordon::quarantine
