// The reaper: PID 1 of the process space that a cell's commands share.
//
// Each init is the helper's child and a subreaper, so a process becomes the reaper's child only when its init
// has died. The reaper kills all such processes. A command can stop or kill any init, but the kernel lets no
// signal from inside a PID namespace do that to its PID 1. If the reaper ends, so does every command.

#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/fd.h"
#include "seccomp_filters.h"

namespace cordon::sandbox {

/// What the helper keeps of the reaper.
struct Reaper {
  pid_t pid = 0;
  Fd pid_namespace;
  /// Takes each init's `enlist`.
  Fd channel;
};

/// Creates the PID namespace, and mounts its /proc in the root on `stage`. The reaper then confines itself to
/// `network` and `filter`, and lives as long as the process of the pidfd `helper`.
Result<Reaper> start_reaper(const std::string& stage, int network, int helper, const Filter& filter);

/// A socket pair. When the daemon shuts down or closes its end, the command is killed. That end becomes
/// readable once every process of the command has gone.
struct Lifeline {
  Fd daemons_end;
  Fd cells_end;
};

/// Puts the calling init in the reaper's care. It must have no child yet.
Result<> enlist(const Reaper& reaper, const Lifeline& lifeline);

}  // namespace cordon::sandbox
