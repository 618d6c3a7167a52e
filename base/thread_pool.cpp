#include "base/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <exception>
#include <system_error>
#include <utility>

#include "base/log.h"

namespace cordon {

ThreadPool::ThreadPool(const Size& size) : size_(size) {
  idle_.reserve(size.max_threads);
  try {
    const std::scoped_lock lock(mutex_);
    while (threads_.size() < size.min_threads) start_thread();
  } catch (...) {
    finish();
    throw;
  }
}

void ThreadPool::start_thread() {
  if (wakes_.size() == threads_.size()) wakes_.emplace_back();
  threads_.emplace_back([this, &wake = wakes_.back()] { work(wake); });
  ++live_threads_;
}

bool ThreadPool::try_another_thread() {
  if (finishing_ || threads_.size() >= size_.max_threads) return false;
  try {
    start_thread();
  } catch (const std::system_error& error) {
    log::debug("working with fewer threads: {}", error.what());
    return false;
  }
  return true;
}

void ThreadPool::start_all() {
  const std::scoped_lock lock(mutex_);
  while (try_another_thread()) {
  }
}

bool ThreadPool::post(std::move_only_function<void()> task) {
  std::unique_lock lock(mutex_);
  if (tasks_.size() >= size_.max_waiting) return false;
  if (idle_.empty()) try_another_thread();
  if (live_threads_ == 0) return false;
  tasks_.push_back(std::move(task));
  if (idle_.empty()) return true;
  std::condition_variable* wake = idle_.back();
  idle_.pop_back();
  lock.unlock();
  wake->notify_one();
  return true;
}

void ThreadPool::drop_waiting() {
  std::unique_lock lock(mutex_);
  const auto dropped = std::exchange(tasks_, {});
  // A task's destructor may post.
  lock.unlock();
}

void ThreadPool::finish() {
  std::unique_lock lock(mutex_);
  finishing_ = true;
  idle_.clear();
  for (std::condition_variable& wake : wakes_) wake.notify_one();
  const std::vector<std::jthread> joined = std::exchange(threads_, {});
  lock.unlock();
}

void ThreadPool::work(std::condition_variable& wake) {
  std::unique_lock lock(mutex_);
  while (!tasks_.empty() || !finishing_) {
    if (tasks_.empty()) {
      idle_.push_back(&wake);
      // Whoever wakes a thread takes it off the list first.
      wake.wait(lock, [&] { return std::ranges::count(idle_, &wake) == 0; });
      continue;
    }
    auto task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
  }
  --live_threads_;
}

void run_on_threads(size_t max_threads, const std::function<void(size_t thread)>& work) {
  if (cpu_set_t cores; max_threads > 1 && ::sched_getaffinity(0, sizeof cores, &cores) == 0)
    max_threads = std::min<size_t>(max_threads, CPU_COUNT(&cores));
  if (max_threads <= 1) return work(0);

  std::vector<std::exception_ptr> failures(max_threads);
  const auto attempt = [&](size_t thread) {
    try {
      work(thread);
    } catch (...) {
      failures[thread] = std::current_exception();
    }
  };
  ThreadPool others({.max_threads = max_threads - 1});
  for (size_t thread = 1; thread < max_threads; ++thread)
    others.post([&attempt, thread] { attempt(thread); });
  attempt(0);
  others.finish();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace cordon
