// Checking something again and again, for conditions that no descriptor signals.

#pragma once

#include <chrono>
#include <functional>

namespace cordon {

/// Calls a function at intervals, from start() until the function returns false.
///
/// All timers share one thread, which starts when it is first needed. So the function must be quick, and it
/// must not throw, or stop or destroy its own timer. Thread-safe.
class Timer {
 public:
  Timer(std::chrono::milliseconds interval, std::function<bool()> tick)
      : interval_(interval), tick_(std::move(tick)) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { stop(); }

  /// Makes sure that a call begins within one interval. A call that is running now does not count.
  void start();

  /// For good. Waits for a call that is running, so the caller must hold no lock that the function takes.
  void stop();

 private:
  class Schedule;

  const std::chrono::milliseconds interval_;
  const std::function<bool()> tick_;
  /// Guarded by the schedule's mutex.
  bool stopped_ = false;
};

}  // namespace cordon
