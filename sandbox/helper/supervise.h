#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "memory.h"
#include "root_calls.h"
#include "sandbox/launch.h"

namespace cordon::sandbox {

/// Init's life once the command runs: reaps orphans, reports the command's exit at once, makes root's calls
/// and obeys the daemon. Returns when the last process has gone, the daemon has, or init is told to end.
/// `input` is the command's stdin.
Result<> supervise(Tier tier, int channel, pid_t command, int input, const RootCalls& root_calls,
                   MemoryWatch memory);

}  // namespace cordon::sandbox
