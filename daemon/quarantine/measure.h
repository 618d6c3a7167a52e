#pragma once

#include <memory>

#include "config/settings.h"
#include "confinement/measure.h"
#include "guards/survey.h"
#include "workspace/workspace.h"

namespace cordon::quarantine {

/// The arguments must outlive it.
Result<std::unique_ptr<confinement::Measure>> make_measure(const workspace::Workspace& workspace,
                                                           const config::Settings& settings,
                                                           guards::Survey& survey);

}  // namespace cordon::quarantine
