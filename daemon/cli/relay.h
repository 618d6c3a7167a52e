// Connecting the user's terminal or pipes to a command, by copying.
//
// A command never gets the user's own terminal or files, only terminals and pipes of the sandbox. With a real
// descriptor it could change the terminal's settings for good, or chmod the file behind a redirection.

#pragma once

#include <functional>

#include "base/error.h"
#include "commands/cell/launcher.h"
#include "sandbox/streams.h"

namespace cordon::cli {

/// A terminal for each of our streams that is one, and a pipe for the others.
sandbox::Streams streams_like_ours();

/// Starts a process and copies between our streams and its own, passing on signals and size changes, until
/// its command exits. Whatever that left running is killed. Gives the status as a shell reports it.
/// No thread may start before `start` is called, or it would take the signals that are meant for the command.
Result<int> relay_until_exit(const std::function<Result<cell::StartedCommand>()>& start,
                             const sandbox::Streams& streams);

}  // namespace cordon::cli
