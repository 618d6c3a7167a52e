#pragma once

#include "base/error.h"
#include "sandbox/launch.h"

namespace cordon::cell {

/// Turns a failed confinement step into `sandbox_unavailable`, with the remedy that this machine's settings
/// point to.
Error explain_sandbox_failure(const Error& cause, sandbox::Tier tier);

}  // namespace cordon::cell
