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

/// The oldest whose result has been read, unless it is among the latest, whose output an agent may be paging
/// through. Failing that, the oldest.
std::list<Registry::Finished>::iterator Registry::least_needed(bool with_files) {
  constexpr size_t latest_kept = 8;
  auto oldest = finished_.end();
  size_t later = finished_.size();
  for (auto each = finished_.begin(); each != finished_.end(); ++each, --later) {
    if (with_files && each->files == 0) continue;
    if (later > latest_kept && !commands_.at(each->id)->is_unread()) return each;
    if (oldest == finished_.end()) oldest = each;
  }
  return oldest;
}

bool Registry::free_disk_space() {
  const auto chosen = least_needed(true);
  if (chosen == finished_.end()) return false;
  forget(chosen);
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
  while (!finished_.empty() && finished_.front().expires <= now) forget(finished_.begin());
  while (finished_.size() > retention_.commands || memory_bytes_ > retention_.memory_bytes)
    forget(least_needed(false));
  if (!finished_.empty()) expiry_.start(finished_.front().expires - now, [this] { enforce_retention(); });
}

void Registry::stop_all() {
  for (const auto& [id, command] : commands_) command->stop_for_shutdown();
}

void Registry::end_all(std::function<void()> done) {
  on_all_finished_ = std::move(done);
  stop_all();
  shutdown_.start(shutdown_wait, [this] {
    for (const auto& [id, command] : commands_) command->stop_waiting_for_processes();
  });
  report_if_all_finished();
}

void Registry::report_if_all_finished() {
  if (on_all_finished_ && finished_.size() == commands_.size()) std::exchange(on_all_finished_, nullptr)();
}

}  // namespace cordon::commands
