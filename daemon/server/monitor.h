// Tells the HTTP transport whether the sandbox works, and gathers the metrics.

#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>

#include "base/thread_pool.h"
#include "protocol/serve.h"
#include "server/metrics.h"
#include "tools/declare/engines.h"

namespace cordon::server {

/// Readiness is found by running a shell in the sandbox. Anyone may ask for it, so there is one such trial at
/// a time and a pause after each, and a trial is no command: nothing records it.
class SessionMonitor final : public protocol::Monitor {
 public:
  /// The arguments must outlive it. It starts no thread until it is asked something.
  SessionMonitor(tools::Engines& engines, const Metrics& metrics) : engines_(engines), metrics_(metrics) {}

  void check_ready(std::function<void(bool)> done) override;
  void read_metrics(uint64_t wrong_tokens, std::function<void(Result<std::string>)> done) override;

 private:
  using Clock = std::chrono::steady_clock;

  bool run_trial();

  tools::Engines& engines_;
  const Metrics& metrics_;

  std::mutex mutex_;
  /// Of the trial that is running.
  std::optional<Clock::time_point> trial_start_;
  Clock::time_point next_trial_;
  bool is_ready_ = false;
  /// Why the last trial failed, so that each cause is logged once.
  std::string problem_;

  // Last, so that their tasks end before the rest goes.
  ThreadPool trials_{{}};
  ThreadPool scrapes_{{.max_waiting = 16}};
};

}  // namespace cordon::server
