// What has happened in a workspace, in order.

#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "activity/files.h"
#include "history/history.h"

namespace cordon::overview {

struct Row {
  /// A command keeps it from its start to its end.
  std::string key;
  /// Its outcome can also be "interrupted", for a command whose daemon died.
  activity::Event event;

  bool is_running() const { return event.outcome == "running"; }
};

std::string command_key(const std::string& daemon, const std::string& command_id);

/// The events of the activity log, and the entries of the history that no call made: the user's own commands
/// and undos, and patches from a shell or a task.
class Timeline {
 public:
  explicit Timeline(const history::History& history)
      : history_(history), reader_(history.workspace().state_folder()) {}

  /// The rows that are new or have changed since the last call, oldest first. At first that is all.
  Result<std::vector<Row>> read_news();

  /// The recent entries of the history that have been taken back.
  const std::set<int64_t>& undone() const { return undone_; }

 private:
  std::string key_of(const activity::Event& event);
  void add_interrupted(std::vector<Row>& rows);
  Result<> add_history(std::vector<Row>& rows);

  const history::History& history_;
  activity::Reader reader_;
  uint64_t calls_ = 0;
  std::map<std::string, activity::Event> running_;
  /// The entries that have had a row.
  std::set<int64_t> shown_;
  std::set<int64_t> undone_;
};

}  // namespace cordon::overview
