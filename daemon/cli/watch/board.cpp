#include "cli/watch/board.h"

#include <algorithm>

namespace cordon::watch {
namespace {

constexpr size_t max_rows = 1000;

}  // namespace

void Board::add_rows(std::vector<overview::Row> rows, std::set<int64_t> undone) {
  undone_ = std::move(undone);
  const auto known = static_cast<ptrdiff_t>(rows_.size());
  for (overview::Row& row : rows) {
    unlogged_.erase(row.key);
    const auto same = std::ranges::find(rows_.begin(), rows_.begin() + known, row.key, &overview::Row::key);
    if (same != rows_.begin() + known) {
      *same = std::move(row);
    } else {
      rows_.push_back(std::move(row));
    }
  }
  size_t excess = rows_.size() - std::min(rows_.size(), max_rows);
  std::erase_if(rows_, [&](const overview::Row& row) {
    const bool goes = excess > 0 && !row.is_running();
    excess -= goes ? 1 : 0;
    return goes;
  });
  arrange();
}

bool Board::set_decisions(overview::Decisions decisions) {
  const bool has_news = std::ranges::any_of(decisions.waiting, [&](const overview::Waiting& each) {
    return std::ranges::count(decisions_.waiting, each.id, &overview::Waiting::id) == 0;
  });
  decisions_ = std::move(decisions);
  arrange();
  return has_news;
}

void Board::set_daemons(std::vector<control::Daemon> daemons) {
  daemons_ = std::move(daemons);
  std::erase_if(
      rows_, [&](const overview::Row& row) { return live(row) == nullptr && unlogged_.erase(row.key) > 0; });
  // The log lacks the start of a command that has run for very long, or while the disk was full.
  constexpr int64_t logged_within_ms = 5000;
  for (const auto& [name, status] : daemons_) {
    if (!status) continue;
    for (const control::RunningCommand& command : status->commands) {
      std::string key = overview::command_key(name, command.command_id);
      if (command.elapsed_ms < logged_within_ms || std::ranges::count(rows_, key, &overview::Row::key) > 0)
        continue;
      unlogged_.insert(key);
      rows_.push_back({std::move(key),
                       {.time_ms = activity::unix_milliseconds_now() - command.elapsed_ms,
                        .daemon = name,
                        .caller = command.caller,
                        .tool = "exec_command",
                        .subject = command.cmd,
                        .outcome = "running",
                        .command_id = command.command_id}});
    }
  }
  arrange();
}

void Board::arrange() {
  items_.clear();
  for (const bool running : {false, true}) {
    for (const overview::Row& row : rows_) {
      if (row.is_running() == running) items_.push_back({row.key, &row});
    }
  }
  for (const overview::Waiting& each : decisions_.waiting)
    items_.push_back({"waiting " + each.id, nullptr, &each});

  if (std::ranges::count(items_, chosen_, &Item::key) == 0) chosen_.clear();
  const auto is_wanted = [&](const Item& item) {
    if (!chosen_.empty()) return item.key == chosen_;
    return decisions_.waiting.empty() ? item.row == &rows_.back() : item.waiting != nullptr;
  };
  index_ = items_.empty() ? 0 : std::ranges::find_if(items_, is_wanted) - items_.begin();
}

void Board::move(ptrdiff_t steps) {
  if (items_.empty()) return;
  index_ = std::clamp<ptrdiff_t>(static_cast<ptrdiff_t>(index_) + steps, 0, std::ssize(items_) - 1);
  chosen_ = items_[index_].key;
}

void Board::follow() {
  chosen_.clear();
  arrange();
}

const control::RunningCommand* Board::live(const overview::Row& row) const {
  const auto daemon = std::ranges::find(daemons_, row.event.daemon, &control::Daemon::daemon);
  if (!row.is_running() || daemon == daemons_.end() || !daemon->answer) return nullptr;
  const std::vector<control::RunningCommand>& commands = daemon->answer->commands;
  const auto found = std::ranges::find(commands, row.event.command_id, &control::RunningCommand::command_id);
  return found != commands.end() ? &*found : nullptr;
}

bool Board::is_undone(const overview::Row& row) const {
  const std::vector<int64_t>& ids = row.event.history_ids;
  return !ids.empty() && std::ranges::all_of(ids, [&](int64_t id) { return undone_.contains(id); });
}

}  // namespace cordon::watch
