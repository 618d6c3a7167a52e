#include "delegate/waiters.h"

#include <algorithm>

#include "delegate/model/client.h"

namespace cordon::delegate {

void Waiters::add(std::chrono::steady_clock::time_point deadline, Look look) {
  const std::scoped_lock lock(mutex_);
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
  arrivals_.push_back({deadline, std::move(look)});
  arrived_.notify_one();
}

void Waiters::serve(const std::stop_token& stop) {
  std::vector<Waiter> waiting;
  for (bool goes_on = true; goes_on;) {
    goes_on = model::pause_for(std::chrono::milliseconds(25), stop);
    {
      std::unique_lock lock(mutex_);
      arrived_.wait(lock, stop, [&] { return !waiting.empty() || !arrivals_.empty(); });
      std::ranges::move(std::exchange(arrivals_, {}), std::back_inserter(waiting));
    }
    const auto now = std::chrono::steady_clock::now();
    std::erase_if(waiting,
                  [&](const Waiter& waiter) { return waiter.look(!goes_on || now >= waiter.deadline); });
  }
}

}  // namespace cordon::delegate
