// Watching a command's memory, where no cgroup limits it.
//
// It counts what the kernel cannot drop: anonymous and shared memory, swap, and what the command has written
// to the cell's /tmp. A look costs one read of /proc/meminfo while the whole machine uses less than the
// limits. The next comes before the fastest allocation could have crossed one, so a limit is overshot by
// little.

#pragma once

#include <chrono>
#include <cstdint>

#include "sandbox/launch.h"
#include "sandbox/process.h"

namespace cordon::sandbox {

class MemoryWatch {
 public:
  using Clock = std::chrono::steady_clock;

  /// Make it before the command starts.
  MemoryWatch(Tier tier, const MemoryLimits& limits);

  /// The end of time if there are no limits.
  Clock::time_point next_look() const { return next_look_; }
  Overrun look();

 private:
  uint64_t scratch_bytes() const;
  void follow_scratch(uint64_t scratch, uint64_t written);
  void look_again_within(uint64_t headroom);

  Tier tier_;
  MemoryLimits limits_;
  /// At the last look: what /tmp held, how much of that counts as the command's, and all that it had written.
  uint64_t scratch_ = 0;
  uint64_t own_scratch_ = 0;
  uint64_t written_ = 0;
  Clock::time_point next_look_ = Clock::time_point::max();
};

}  // namespace cordon::sandbox
