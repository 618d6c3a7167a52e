#include "server/workers.h"

#include <tuple>

#include "policy/options.h"

namespace cordon::server {
namespace {

constexpr std::string_view control_calls = "initialize kill_command write_stdin server_info cancel_task";
constexpr std::string_view small_reads = "read_file read_output list_dir";

}  // namespace

void FairQueue::post(const std::string& caller, const std::string& tool,
                     std::move_only_function<void()> task) {
  std::unique_lock lock(mutex_);
  Lane& lane = lanes_[{caller, tool}];
  lane.waiting.emplace_back(++arrivals_, std::move(task));
  if (working_ == threads_ || lane.running == share_) return;
  ++working_;
  lock.unlock();
  pool_.post([this] { work(); });
}

FairQueue::Lanes::iterator FairQueue::next_lane() {
  std::map<std::string_view, size_t> running;
  for (const auto& [key, lane] : lanes_) running[key.first] += lane.running;
  const auto rank = [&](Lanes::iterator lane) {
    return std::tuple(running[lane->first.first], lane->second.running, lane->second.waiting.front().first);
  };
  auto best = lanes_.end();
  for (auto lane = lanes_.begin(); lane != lanes_.end(); ++lane) {
    if (lane->second.waiting.empty() || lane->second.running == share_) continue;
    if (best == lanes_.end() || rank(lane) < rank(best)) best = lane;
  }
  return best;
}

void FairQueue::work() {
  std::unique_lock lock(mutex_);
  for (auto next = next_lane(); next != lanes_.end(); next = next_lane()) {
    Lane& lane = next->second;
    auto task = std::move(lane.waiting.front().second);
    lane.waiting.pop_front();
    ++lane.running;
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
    if (--lane.running == 0 && lane.waiting.empty()) lanes_.erase(next);
  }
  --working_;
}

void Workers::start_all() {
  for (FairQueue* queue : {&control_, &reads_, &others_}) queue->start_all();
}

void Workers::post(const std::string& caller, const std::string& tool, std::move_only_function<void()> task) {
  FairQueue& queue = policy::listed(control_calls, tool) ? control_
                     : policy::listed(small_reads, tool) ? reads_
                                                         : others_;
  queue.post(caller, tool, std::move(task));
}

}  // namespace cordon::server
