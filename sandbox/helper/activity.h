// Finding out whether a command waits for input, so that a call need not wait out its time.

#pragma once

#include "sandbox/process.h"

namespace cordon::sandbox {

/// The command's live processes.
int count_processes();

/// Looks through /proc at what the command is doing. `input` is init's copy of the command's stdin.
///
/// The command controls everything that is read here. A wrong answer only makes a call return early or late.
Activity observe_activity(int input);

}  // namespace cordon::sandbox
