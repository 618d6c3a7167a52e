// Lets one thread sleep until any of several sets of watches has an event.

#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "base/fd.h"

namespace cordon::tree {

/// Without descriptors it wakes nobody, and wait() takes its whole time. Thread-safe.
class Wakeup {
 public:
  Wakeup();

  /// Until it is closed.
  void add(int inotify) const;
  /// For whoever has taken events that the waiting thread would otherwise miss.
  void ring();
  uint64_t rings() const { return rings_; }

  /// False where the time ran out.
  bool wait(std::chrono::milliseconds timeout) const;

 private:
  Fd epoll_;
  Fd bell_;
  std::atomic<uint64_t> rings_ = 0;
};

}  // namespace cordon::tree
