// Noticing that the process ran out of descriptors, where that could pass for a missing file.

#pragma once

#include <cstdint>

#include "base/error.h"

namespace cordon {

/// Whether an errno says that no descriptor was to be had.
inline bool is_shortage(int number) {
  return number == EMFILE || number == ENFILE;
}

/// Records a shortage on this thread, if `number` is one. system_error() and the openat2 wrappers call it.
void note_shortage(int number);

/// Much code takes a file that does not open for one that is not there. After a shortage of descriptors that
/// would leave out a guard, so whoever plans guards keeps one of these, and checks it before using the plan.
class ShortageWatch {
 public:
  ShortageWatch();
  /// Fails if this thread has run short since the watch was made.
  Result<> check() const;

 private:
  uint64_t before_;
};

}  // namespace cordon
