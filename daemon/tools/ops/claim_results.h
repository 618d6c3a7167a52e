#pragma once

#include <string_view>
#include <vector>

#include "ops/claims/archive.h"
#include "ops/claims/engine.h"
#include "ops/claims/report.h"
#include "tools/declare/outcome.h"

// The claims engine's results as the tools give them. The command line prints the same.
namespace cordon::ops {

tools::Success answer_result(const workspace::Workspace& workspace, const claims::Answer& answer);
/// With `only`, that one claim with its whole scope. Otherwise long scopes are cut.
tools::Success status_result(const workspace::Workspace& workspace, const claims::Status& status,
                             std::string_view only);
tools::Success reset_result(const std::vector<claims::Claim>& ended);
tools::Success maintenance_result(const claims::Maintenance& done);
tools::Success report_result(const claims::Report& report);

/// 0, or 1 for a missing claim, 2 for an invalid scope, 3 for a conflict and 4 where set-up is needed.
int exit_status_of(claims::Outcome outcome);

}  // namespace cordon::ops
