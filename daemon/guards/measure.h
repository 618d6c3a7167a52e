#pragma once

#include <memory>

#include "config/settings.h"
#include "confinement/measure.h"
#include "guards/path_classes.h"
#include "workspace/workspace.h"

namespace cordon::guards {

/// Turns the path classes into each command's guards. The arguments must outlive it.
Result<std::unique_ptr<confinement::Measure>> make_measure(const workspace::Workspace& workspace,
                                                           const config::Settings& settings,
                                                           PathClasses& classes);

}  // namespace cordon::guards
