#pragma once

#include <boost/json/value.hpp>

#include "patch/apply.h"
#include "tools/declare/tool.h"

// The patch engine's results as `apply_patch` gives them. The command line's --json gives the same.
namespace cordon::tools {

boost::json::object patch_report_fields(const history::Report& report);

Outcome patch_outcome(const patch::Applied& applied);

/// Where the patch lacks a permission, tries again with the grants for the call.
Outcome apply_with_grants(patch::Request request, const Call& call);

}  // namespace cordon::tools
