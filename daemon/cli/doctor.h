// `cordon doctor`: tries the sandbox, and reports what works.

#pragma once

#include "base/error.h"
#include "server/setup.h"

namespace cordon::cli {

/// `cordon doctor`. The status is 1 where commands would be refused.
Result<int> run_doctor(const server::Setup& setup, bool json);

}  // namespace cordon::cli
