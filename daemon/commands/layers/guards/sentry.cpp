#include "commands/layers/guards/sentry.h"

#include <algorithm>
#include <csignal>

#include "base/log.h"

namespace cordon::guards {
namespace {

using Clock = std::chrono::steady_clock;

/// A build makes events without end. Reacting gets at most a fifth of the time then, and a first event is not
/// kept waiting.
constexpr int rest_per_work = 4;
constexpr std::chrono::milliseconds least_rest{1};
constexpr std::chrono::milliseconds longest_rest{50};

}  // namespace

Sentry::~Sentry() {
  {
    const std::scoped_lock lock(mutex_);
    is_ending_ = true;
  }
  changed_.notify_all();
  wakeup_.ring();
  if (thread_.joinable()) thread_.join();
}

void Sentry::start() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(has_work_, true)) changed_.notify_all();
  if (!thread_.joinable()) thread_ = std::thread(&Sentry::run, this);
}

void Sentry::run() {
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  ::pthread_setname_np(::pthread_self(), "guards");
  std::optional<std::chrono::milliseconds> wait = first_wait_;
  for (;;) {
    wakeup_.wait(wait.value_or(first_wait_));
    const Clock::time_point began = Clock::now();
    std::unique_lock lock(mutex_);
    if (is_ending_) return;
    has_work_ = false;
    lock.unlock();
    try {
      wait = react_();
    } catch (const std::exception& error) {
      log::error("while guarding the workspace: {}", error.what());
    }
    lock.lock();
    const auto rest =
        std::clamp<Clock::duration>(rest_per_work * (Clock::now() - began), least_rest, longest_rest);
    if (wait) changed_.wait_for(lock, rest, [this] { return is_ending_; });
    if (!wait) changed_.wait(lock, [this] { return has_work_ || is_ending_; });
  }
}

}  // namespace cordon::guards
