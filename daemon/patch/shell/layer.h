#pragma once

#include <memory>

#include "commands/cell/layer.h"
#include "patch/engine.h"
#include "workspace/root/workspace.h"

namespace cordon::audit {
class Log;
}

namespace cordon::patch {

/// Serves the `apply_patch` that commands have on PATH (confinement/apply_patch.sh). Each command gets a key
/// that stands for its permissions while it lives. The arguments must outlive the layer. `audit` may be
/// null.
std::unique_ptr<cell::Layer> make_layer(const workspace::Workspace& workspace, Engine& engine,
                                        std::shared_ptr<audit::Log> audit);

}  // namespace cordon::patch
