// The system calls that init makes on behalf of root's commands.
//
// A file that root's command marks setuid or setgid would give root's rights to any local user who can reach
// it, so a filter refuses those modes. But a filter cannot tell a folder, where the bits are harmless and
// inherited, from a file. Nor can it read the mode of openat2, which is in memory. So it hands those calls to
// init, which copies their arguments, checks the copies, and makes the call itself with the command's own
// user, mounts and Landlock rules.

#pragma once

#include <cstdint>

#include "base/fd.h"

namespace cordon::sandbox {

struct RootCalls {
  /// Readable when a call waits. Empty where the filter refuses these calls instead.
  Fd listener;
  /// See Filters::pass.
  uint64_t pass = 0;
};

/// Answers one waiting call. An openat2 that init cannot make as the caller would have gets ENOSYS: one in
/// /proc, one that would wait for a FIFO, and O_PATH for anything but a readable file or folder.
void answer_root_call(const RootCalls& calls);

}  // namespace cordon::sandbox
