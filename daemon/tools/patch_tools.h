#pragma once

#include <boost/json/value.hpp>

#include "patch/report.h"
#include "tools/outcome.h"

// The patch engine's results as `apply_patch` gives them. The command line's --json gives the same.
namespace cordon::tools {

boost::json::object patch_report_fields(const patch::Report& report);

Outcome patch_outcome(const patch::Applied& applied);

}  // namespace cordon::tools
