#pragma once

#include "setup/service/plan.h"

namespace cordon::service {

/// Gives the plan the flags and the variables that make the service behave as `cordon serve` would in this
/// shell. Whatever may be secret goes among the variables.
Result<> carry_surroundings(const Request& request, Plan& plan);

}  // namespace cordon::service
