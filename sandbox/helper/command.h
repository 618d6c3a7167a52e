// The last step of a launch: executing the command's program.

#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "sandbox/messages.h"
#include "terminal.h"

namespace cordon::sandbox {

/// Executes the command as init's child, in the terminal's foreground, with only its three streams open and
/// in a Landlock domain nested inside init's.
Result<pid_t> spawn_command(const Execution& execution, const LaunchDescriptors& descriptors,
                            const OpenStreams& streams, int ruleset);

}  // namespace cordon::sandbox
