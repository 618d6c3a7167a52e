#include "delegate/waiters.h"

#include <algorithm>
#include <utility>

namespace cordon::delegate {

Waiters::~Waiters() {
  timer_.stop();
  look_at_all(true);
}

void Waiters::add(std::chrono::steady_clock::time_point deadline, Look look) {
  const std::scoped_lock lock(mutex_);
  timer_.start();
  arrivals_.push_back({deadline, std::move(look)});
}

bool Waiters::look_at_all(bool is_last) {
  {
    const std::scoped_lock lock(mutex_);
    std::ranges::move(std::exchange(arrivals_, {}), std::back_inserter(waiting_));
  }
  const auto now = std::chrono::steady_clock::now();
  std::erase_if(waiting_,
                [&](const Waiter& waiter) { return waiter.look(is_last || now >= waiter.deadline); });
  return !waiting_.empty();
}

}  // namespace cordon::delegate
