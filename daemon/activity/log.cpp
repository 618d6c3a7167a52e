#include "activity/log.h"

#include <set>

#include <boost/json/serialize.hpp>

#include "activity/files.h"
#include "activity/redact.h"
#include "base/log.h"

namespace cordon::activity {
namespace {

constexpr std::chrono::milliseconds batch_interval{100};
/// Bounds the memory while the disk does not answer.
constexpr size_t max_queued_events = 4096;
/// A file can pass its limit by this much.
constexpr size_t max_batch_bytes = 64 * kib;

}  // namespace

Log::Log(std::string state_folder, std::string daemon, std::vector<std::string> secrets)
    : state_folder_(std::move(state_folder)),
      daemon_(std::move(daemon)),
      secrets_(std::move(secrets)),
      timer_(batch_interval, [this] {
        writer_.post([this] { flush(); });
        const std::scoped_lock lock(queue_mutex_);
        return !queue_.empty();
      }) {}

Log::~Log() {
  timer_.stop();
  writer_.finish();
  flush();
}

void Log::add(Event event, std::vector<std::string> secrets) {
  std::unique_lock lock(queue_mutex_);
  if (queue_.size() < max_queued_events) queue_.push_back({std::move(event), std::move(secrets)});
  const bool is_first = queue_.size() == 1;
  lock.unlock();
  try {
    if (is_first) timer_.start();
  } catch (const std::system_error& error) {
    // Commands have used up the user's threads. The event waits for the next flush.
    log::debug("the activity log is delayed: {}", error.what());
  }
}

std::string Log::line_for(Queued& queued) const {
  Event& event = queued.event;
  event.daemon = daemon_;
  queued.secrets.insert(queued.secrets.end(), secrets_.begin(), secrets_.end());
  event.subject = redact(event.subject, queued.secrets);
  return boost::json::serialize(to_json(event)) + "\n";
}

void Log::flush() try {
  const std::scoped_lock turn(write_mutex_);
  std::vector<Queued> batch;
  {
    const std::scoped_lock lock(queue_mutex_);
    batch.swap(queue_);
  }
  std::set<std::string> ended;
  for (const Queued& each : batch) {
    if (each.event.outcome != "running") ended.insert(each.event.command_id);
  }
  std::erase_if(batch, [&](const Queued& each) {
    return each.event.outcome == "running" && ended.contains(each.event.command_id);
  });

  std::string lines;
  for (Queued& each : batch) {
    lines += line_for(each);
    if (lines.size() < max_batch_bytes && &each != &batch.back()) continue;
    const Result<> appended = append_lines(state_folder_, std::exchange(lines, ""));
    if (!appended && !std::exchange(has_failed_, true))
      log::warning("`cordon log` will lack some calls: {}", appended.error().message);
  }
} catch (const std::exception& error) {
  log::write(log::Level::error, error.what());
}

}  // namespace cordon::activity
