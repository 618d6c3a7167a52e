#include "server/oauth/lane.h"

#include <system_error>

namespace cordon::oauth {

bool Lane::post(std::function<void()> job) {
  constexpr size_t max_waiting_jobs = 128;
  const std::scoped_lock lock(mutex_);
  if (jobs_.size() >= max_waiting_jobs) return false;
  if (jobs_.size() >= idle_ && threads_.size() < max_threads_) {
    try {
      threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    } catch (const std::system_error&) {
      if (threads_.empty()) return false;
    }
  }
  jobs_.push_back(std::move(job));
  posted_.notify_one();
  return true;
}

void Lane::work(const std::stop_token& stop) {
  for (;;) {
    std::unique_lock lock(mutex_);
    ++idle_;
    posted_.wait(lock, stop, [this] { return !jobs_.empty(); });
    --idle_;
    if (stop.stop_requested()) return;
    const std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job();
  }
}

}  // namespace cordon::oauth
