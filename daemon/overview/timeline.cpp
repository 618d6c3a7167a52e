#include "overview/timeline.h"

#include <algorithm>
#include <ranges>

#include "activity/redact.h"
#include "control/socket.h"

namespace cordon::overview {
namespace {

constexpr size_t examined_entries = 100;

std::string entry_key(int64_t id) {
  return fmt::format("entry {}", id);
}

activity::Event event_of(const history::Entry& entry) {
  using Kind = history::Entry::Kind;
  return {.time_ms = entry.time * 1000,
          .caller = entry.caller,
          .tool = std::string(entry.kind == Kind::command ? "exec_command"
                              : entry.kind == Kind::patch ? "apply_patch"
                                                          : history::kind_name(entry.kind)),
          .subject = entry.title.empty() ? "" : activity::redact(entry.title),
          .outcome = "ok",
          .changed = history::outline_text(entry.outline),
          .history_ids = {entry.id}};
}

}  // namespace

std::string command_key(const std::string& daemon, const std::string& command_id) {
  return fmt::format("command {} {}", daemon, command_id);
}

std::string Timeline::key_of(const activity::Event& event) {
  if (!event.command_id.empty()) return command_key(event.daemon, event.command_id);
  return event.history_ids.empty() ? fmt::format("call {}", ++calls_) : entry_key(event.history_ids.front());
}

void Timeline::add_interrupted(std::vector<Row>& rows) {
  if (running_.empty()) return;
  const auto alive = control::connect_to_daemons(history_.workspace().state_folder());
  for (auto next = running_.begin(); next != running_.end();) {
    const auto each = next++;
    auto& [key, event] = *each;
    if (std::ranges::count(alive, event.daemon, &control::Connection::daemon) > 0) continue;
    event.outcome = "interrupted";
    rows.push_back({key, std::move(event)});
    running_.erase(each);
  }
}

Result<> Timeline::add_history(std::vector<Row>& rows) {
  const std::vector<history::Entry> entries = TRY(history_.latest(examined_entries));
  for (const history::Entry& entry : entries | std::views::reverse) {
    undone_.erase(entry.id);
    if (entry.undone_by != 0) undone_.insert(entry.id);
    const bool is_agents_command =
        entry.kind == history::Entry::Kind::command && entry.caller != history::user_caller;
    if (is_agents_command || !shown_.insert(entry.id).second) continue;
    // The history counts whole seconds, so its ids decide within one.
    const auto is_later = [&](const Row& row) {
      const std::vector<int64_t>& ids = row.event.history_ids;
      const int64_t second = row.event.time_ms / 1000;
      return second > entry.time || (second == entry.time && !ids.empty() && ids.front() > entry.id);
    };
    rows.insert(std::ranges::find_if(rows, is_later), {entry_key(entry.id), event_of(entry)});
  }
  return {};
}

Result<std::vector<Row>> Timeline::read_news() {
  std::vector<activity::Event> events = TRY(reader_.read_new());
  std::vector<Row> read;
  read.reserve(events.size());
  for (activity::Event& event : events) {
    Row row{key_of(event), std::move(event)};
    // The history may have shown a patch before the daemon logged it.
    if (row.event.command_id.empty() && !row.event.history_ids.empty() &&
        !shown_.insert(row.event.history_ids.front()).second)
      continue;
    running_.erase(row.key);
    if (row.is_running()) running_.emplace(row.key, row.event);
    read.push_back(std::move(row));
  }
  add_interrupted(read);

  // A command's last row counts. Each daemon writes its own batches, so the file is only roughly in order.
  std::map<std::string_view, size_t> last_places;
  for (size_t place = 0; place < read.size(); ++place) last_places[read[place].key] = place;
  std::set<std::pair<int64_t, size_t>> order;
  for (const auto& [key, place] : last_places) order.emplace(read[place].event.time_ms, place);
  std::vector<Row> rows;
  rows.reserve(order.size());
  for (const auto& [time, place] : order) rows.push_back(std::move(read[place]));
  // `cordon history` says what is wrong with a history that cannot be read, and the log is whole without it.
  std::ignore = add_history(rows);
  return rows;
}

}  // namespace cordon::overview
