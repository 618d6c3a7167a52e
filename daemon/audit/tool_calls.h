#pragma once

#include "audit/log.h"

namespace cordon::protocol {
struct ToolCall;
}

namespace cordon::audit {

/// Records the call's start, and makes its `respond` and `ask` record its end before they send anything.
/// After an error the call is unchanged, and must not run.
Result<> record(Log& log, protocol::ToolCall& call);

}  // namespace cordon::audit
