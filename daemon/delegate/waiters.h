#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <vector>

#include "base/timer.h"

namespace cordon::delegate {

/// The calls that wait for a task. The task may be another daemon's, so a timer looks at its record, and
/// no call holds a worker meanwhile.
class Waiters {
 public:
  /// Gives whether it has answered, which it must when `is_last`. It must not throw.
  using Look = std::function<bool(bool is_last)>;

  /// Has every call answered.
  ~Waiters();

  void add(std::chrono::steady_clock::time_point deadline, Look look);

 private:
  struct Waiter {
    std::chrono::steady_clock::time_point deadline;
    Look look;
  };

  /// Gives whether any still wait.
  bool look_at_all(bool is_last);

  std::mutex mutex_;
  std::vector<Waiter> arrivals_;
  /// Only look_at_all() uses these, so they need no lock.
  std::vector<Waiter> waiting_;
  Timer timer_{std::chrono::milliseconds(25), [this] { return look_at_all(false); }};
};

}  // namespace cordon::delegate
