#pragma once

#include <memory>

#include "confinement/measure.h"
#include "patch/engine.h"
#include "workspace/workspace.h"

namespace cordon::audit {
class Log;
}

namespace cordon::patch_mail {

/// Serves the `apply_patch` that commands have on PATH (confinement/apply_patch.sh). Each command gets a key
/// that stands for its permissions while it lives. The arguments must outlive the measure. `audit` may be
/// null.
std::unique_ptr<confinement::Measure> make_measure(const workspace::Workspace& workspace,
                                                   patch::Engine& engine, std::shared_ptr<audit::Log> audit);

}  // namespace cordon::patch_mail
