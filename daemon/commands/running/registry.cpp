#include "commands/running/registry.h"

#include <algorithm>

namespace cordon::commands {

/// A process in an uninterruptible wait, as on a dead network mount, must not keep the daemon for ever.
constexpr auto shutdown_wait = std::chrono::seconds(10);

Command& Registry::add(const std::string& id, std::unique_ptr<Command> command) {
  return *(commands_[id] = std::move(command));
}

Command* Registry::find(const std::string& id) {
  const auto found = commands_.find(id);
  return found == commands_.end() ? nullptr : found->second.get();
}

void Registry::retire(const std::string& id) {
  const Transcript& kept = commands_.at(id)->transcript();
  finished_.push_back({id, Clock::now() + retention_.time, kept.memory_bytes(), kept.files()});
  memory_bytes_ += finished_.back().memory_bytes;
  files_ += finished_.back().files;
  expiry_.start({}, [this] { enforce_retention(); });
  report_if_all_finished();
}

bool Registry::free_disk_space() {
  const auto oldest =
      std::ranges::find_if(finished_, [](const Finished& command) { return command.files > 0; });
  if (oldest == finished_.end()) return false;
  forget(oldest);
  return true;
}

void Registry::forget(std::list<Finished>::iterator finished) {
  memory_bytes_ -= finished->memory_bytes;
  files_ -= finished->files;
  commands_.erase(finished->id);
  finished_.erase(finished);
}

void Registry::enforce_retention() {
  const Clock::time_point now = Clock::now();
  while (files_ > retention_.files) free_disk_space();
  while (!finished_.empty() && (finished_.front().expires <= now || finished_.size() > retention_.commands ||
                                memory_bytes_ > retention_.memory_bytes)) {
    forget(finished_.begin());
  }
  if (!finished_.empty()) expiry_.start(finished_.front().expires - now, [this] { enforce_retention(); });
}

void Registry::end_all(std::function<void()> done) {
  on_all_finished_ = std::move(done);
  for (const auto& [id, command] : commands_) command->kill();
  shutdown_.start(shutdown_wait, [this] {
    for (const auto& [id, command] : commands_) command->stop_waiting_for_processes();
  });
  report_if_all_finished();
}

void Registry::report_if_all_finished() {
  if (on_all_finished_ && finished_.size() == commands_.size()) std::exchange(on_all_finished_, nullptr)();
}

}  // namespace cordon::commands
