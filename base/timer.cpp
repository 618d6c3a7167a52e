#include "base/timer.h"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

namespace cordon {

/// When each started timer is due, and the thread that calls them.
class Timer::Schedule {
 public:
  /// Never destroyed, since its thread is never joined.
  static Schedule& shared() {
    static auto* const schedule = new Schedule;
    return *schedule;
  }

  void add(Timer& timer) {
    const std::scoped_lock lock(mutex_);
    if (!has_thread_) std::thread([this] { serve(); }).detach();
    has_thread_ = true;
    set_due(timer);
    changed_.notify_all();
  }

  void remove(Timer& timer) {
    std::unique_lock lock(mutex_);
    timer.stopped_ = true;
    due_.erase(&timer);
    changed_.wait(lock, [&] { return running_ != &timer; });
  }

 private:
  using Clock = std::chrono::steady_clock;

  void set_due(Timer& timer) {
    if (!timer.stopped_) due_.try_emplace(&timer, Clock::now() + timer.interval_);
  }

  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      changed_.wait(lock, [&] { return !due_.empty(); });
      const auto [timer, time] = *std::ranges::min_element(due_, {}, &decltype(due_)::value_type::second);
      if (Clock::now() < time) {
        changed_.wait_until(lock, time);
        continue;
      }
      due_.erase(timer);
      running_ = timer;
      lock.unlock();
      const bool goes_on = timer->tick_();
      lock.lock();
      if (goes_on) set_due(*timer);
      running_ = nullptr;
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Timer*, Clock::time_point> due_;
  Timer* running_ = nullptr;
  bool has_thread_ = false;
};

void Timer::start() {
  Schedule::shared().add(*this);
}

void Timer::stop() {
  Schedule::shared().remove(*this);
}

}  // namespace cordon
