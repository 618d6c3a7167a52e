#pragma once

#include "base/error.h"

namespace cordon::confinement {

/// Turns a failed confinement step into `sandbox_unavailable`, with the remedy that this machine's settings
/// point to.
Error explain_sandbox_failure(const Error& cause);

}  // namespace cordon::confinement
