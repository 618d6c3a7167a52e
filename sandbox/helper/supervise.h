#pragma once

#include <sys/types.h>

#include "base/error.h"

namespace cordon::sandbox {

/// Init's life once the command runs: reaps orphans, reports the command's exit at once, and obeys the
/// daemon. Returns when the last process has gone or the daemon has. Init then exits, upon which the kernel
/// kills whatever is left. `input` is the command's stdin.
Result<> supervise(int channel, pid_t command, int input);

}  // namespace cordon::sandbox
