// Running work on other threads: a queue with its own threads, and one job shared among several.

#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <limits>
#include <mutex>
#include <thread>
#include <vector>

namespace cordon {

/// Runs tasks in the order in which they come. Each kind of work that can flood or block has a pool of its
/// own, so that it holds up no other kind.
///
/// The thread that worked last is woken first, so tasks that follow each other find a warm stack and heap,
/// and the other threads touch no memory. Thread-safe.
class ThreadPool {
 public:
  struct Size {
    /// Started at once. A pool that has one can always take work, even when commands have used up the
    /// user's processes. The rest start when every thread is busy.
    size_t min_threads = 0;
    size_t max_threads = 1;
    /// How many tasks may wait for a thread.
    size_t max_waiting = std::numeric_limits<size_t>::max();
  };

  explicit ThreadPool(const Size& size);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() { finish(); }

  /// The task must not throw. False, and the task never runs, where the queue is full or there is no thread.
  bool post(std::move_only_function<void()> task);

  /// Starts as many of the remaining threads as the system allows.
  void start_all();

  /// Forgets the tasks that have not started.
  void drop_waiting();

  /// Waits until every task has run, including those that are posted meanwhile. Later ones are refused.
  void finish();

 private:
  void start_thread();
  bool try_another_thread();
  void work(std::condition_variable& wake);

  const Size size_;
  std::mutex mutex_;
  std::deque<std::move_only_function<void()>> tasks_;
  /// One for each thread, so that post() can choose whom to wake.
  std::deque<std::condition_variable> wakes_;
  std::vector<std::condition_variable*> idle_;
  size_t live_threads_ = 0;
  bool finishing_ = false;
  std::vector<std::jthread> threads_;
};

/// Calls `work(0)` on this thread, and `work(1)` and up on one other thread each: `max_threads` in all, or as
/// many as there are cores or can be started. So the calls must take their work from a common supply.
/// Returns when all have returned, and rethrows an exception of any of them.
void run_on_threads(size_t max_threads, const std::function<void(size_t thread)>& work);

}  // namespace cordon
