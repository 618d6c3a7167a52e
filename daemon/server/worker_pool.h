#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace cordon::server {

/// Runs tasks in the order that they come. The thread that worked last is woken first, so calls that follow
/// each other find a warm stack and heap, and the other threads never touch any memory.
class WorkerPool {
 public:
  explicit WorkerPool(size_t threads);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool() { finish(); }

  /// The task must not throw.
  void post(std::move_only_function<void()> task);

  /// Waits until every task has run, including those that are posted meanwhile. Later ones never run.
  void finish();

 private:
  void work(std::condition_variable& wake);

  std::mutex mutex_;
  std::deque<std::move_only_function<void()>> tasks_;
  /// One for each thread.
  std::deque<std::condition_variable> wakes_;
  std::vector<std::condition_variable*> idle_;
  bool finishing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace cordon::server
