// The thread that reacts to changes in the workspace while commands run.

#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "workspace/tree/wakeup.h"

namespace cordon::guards {

/// Thread-safe.
class Sentry {
 public:
  /// It is called for each event, or else after the time that it gave. Nothing means that no command runs,
  /// and the thread then sleeps until start().
  using React = std::function<std::optional<std::chrono::milliseconds>()>;

  Sentry(tree::Wakeup& wakeup, std::chrono::milliseconds first_wait, React react)
      : wakeup_(wakeup), first_wait_(first_wait), react_(std::move(react)) {}
  ~Sentry();

  /// Call it for each command, once `react` would see that.
  void start();

 private:
  void run();

  tree::Wakeup& wakeup_;
  const std::chrono::milliseconds first_wait_;
  const React react_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool has_work_ = false;
  bool is_ending_ = false;
  std::thread thread_;
};

}  // namespace cordon::guards
