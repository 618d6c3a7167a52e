// Opening a command's terminals and pipes.

#pragma once

#include <array>
#include <vector>

#include "base/error.h"
#include "base/fd.h"
#include "sandbox/streams.h"

namespace cordon::sandbox {

struct OpenStreams {
  /// The command's side of the controlling terminal. Empty for Terminal::none.
  Fd terminal;
  /// The command's stdin, stdout and stderr.
  std::array<Fd, 3> standard;
  /// The daemon's ends, in the order of StreamEnds, without the unused ones.
  std::vector<Fd> daemon_ends;
  /// Those of `daemon_ends` that are terminals.
  std::vector<int> masters;
};

/// Opens the terminals and pipes. Call it inside the new root, so that the terminals
/// come from the cell's devpts and have names that a command can open.
Result<OpenStreams> open_streams(const Streams& streams);

/// Init leads the session, not the shell. A leader's exit hangs up the terminal, and would end `server &`.
Result<> start_session(const OpenStreams& streams);

/// Until this call nobody can open the terminals by name, so an earlier command cannot write to a spare's.
Result<> unlock_terminals(const OpenStreams& streams);

}  // namespace cordon::sandbox
