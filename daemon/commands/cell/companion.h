#pragma once

#include <memory>
#include <vector>

#include "commands/cell/diagnostic.h"

namespace cordon::cell {

/// Stays with one command from before its launch until its last process has gone, and is then destroyed.
/// The calls come one at a time, on a thread that other commands share, so they must be quick. They may be
/// missing only where the launch failed.
class Companion {
 public:
  virtual ~Companion() = default;

  /// The shell has ended and left no process behind. Comes before `on_exit`, where that is known.
  virtual void on_nothing_left() {}
  /// The shell has ended, or was killed. Comes before the result that says so.
  virtual void on_exit() {}
  /// The last process has gone. Also comes at shutdown.
  virtual void on_gone() {}
  /// What is new since the last call. Asked for each result.
  virtual std::vector<Diagnostic> take_diagnostics() = 0;
};

using Companions = std::vector<std::unique_ptr<Companion>>;

}  // namespace cordon::cell
