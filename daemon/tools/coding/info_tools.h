#pragma once

#include "tools/declare/engines.h"
#include "tools/declare/outcome.h"

namespace cordon::tools {

/// What `check_exec_environment` and `cordon doctor` say. Its `tier` is "unavailable" where commands are
/// refused, and its warnings are the problems with their remedies.
Success environment_report(Engines& engines);

}  // namespace cordon::tools
