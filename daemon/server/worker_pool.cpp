#include "server/worker_pool.h"

#include <algorithm>
#include <utility>

namespace cordon::server {

WorkerPool::WorkerPool(size_t threads) : wakes_(threads) {
  idle_.reserve(threads);
  try {
    for (std::condition_variable& wake : wakes_) threads_.emplace_back([this, &wake] { work(wake); });
  } catch (...) {
    finish();
    throw;
  }
}

void WorkerPool::post(std::move_only_function<void()> task) {
  std::unique_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  if (idle_.empty()) return;
  std::condition_variable* wake = idle_.back();
  idle_.pop_back();
  lock.unlock();
  wake->notify_one();
}

void WorkerPool::finish() {
  {
    const std::scoped_lock lock(mutex_);
    finishing_ = true;
  }
  for (std::condition_variable& wake : wakes_) wake.notify_one();
  threads_.clear();
}

void WorkerPool::work(std::condition_variable& wake) {
  std::unique_lock lock(mutex_);
  while (!tasks_.empty() || !finishing_) {
    if (tasks_.empty()) {
      idle_.push_back(&wake);
      // post() takes a thread off the list to call it.
      wake.wait(lock, [&] { return finishing_ || std::ranges::count(idle_, &wake) == 0; });
      continue;
    }
    auto task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
  }
}

}  // namespace cordon::server
