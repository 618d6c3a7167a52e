#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace cordon::oauth {

/// A short queue of jobs, with threads that start when they are first needed. Each kind of request has its
/// own, so that a flood of one kind holds up no other. Ending it waits for running jobs and drops the rest.
class Lane {
 public:
  explicit Lane(size_t max_threads) : max_threads_(max_threads) {}

  /// False where the queue is full. A job must not throw.
  bool post(std::function<void()> job);

 private:
  void work(const std::stop_token& stop);

  const size_t max_threads_;
  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<std::function<void()>> jobs_;
  size_t idle_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace cordon::oauth
