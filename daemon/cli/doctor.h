// `cordon doctor`: tries the sandbox, and reports what works and which clients are connected and closed.

#pragma once

#include "base/error.h"
#include "server/setup.h"

namespace cordon::cli {

/// `cordon doctor`. The status is 1 where commands would be refused.
Result<int> run_doctor(const server::Setup& setup, bool json);

}  // namespace cordon::cli
