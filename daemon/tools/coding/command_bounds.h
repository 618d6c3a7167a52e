#pragma once

#include "commands/diagnostics/diagnostics.h"
#include "tools/declare/engines.h"

namespace cordon::tools {

/// What the diagnostics need to know about the sandbox. It refers to the engines' parts.
commands::Bounds bounds_of(const Engines& engines);

}  // namespace cordon::tools
