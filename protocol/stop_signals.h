// Turns the signals that stop a server into an event for its loop.

#pragma once

#include <chrono>

#include "base/error.h"

namespace cordon::protocol {

/// How long a server that was told to stop waits for its last answers to leave.
inline constexpr std::chrono::seconds stop_timeout{2};

/// For the rest of the process's life, SIGINT, SIGTERM and SIGHUP only make this descriptor readable,
/// whichever thread they reach, so a second one cannot cut the tidying up short. It is never to be closed.
/// SIGPIPE is ignored, so that a client that has gone shows as a failed write.
Result<int> watch_stop_signals();
/// Takes the signals that have come from the descriptor. True if that was one SIGTERM and nothing else.
bool take_lone_sigterm();

}  // namespace cordon::protocol
