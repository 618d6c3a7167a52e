// What `cordon watch` knows, and what the person has selected.

#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "control/client.h"
#include "overview/timeline.h"
#include "overview/waiting.h"

namespace cordon::watch {

/// One line of the list. It points into the Board, and has either a row or something that waits.
struct Item {
  std::string key;
  const overview::Row* row = nullptr;
  const overview::Waiting* waiting = nullptr;
};

class Board {
 public:
  void add_rows(std::vector<overview::Row> rows, std::set<int64_t> undone);
  /// True if something new waits.
  bool set_decisions(overview::Decisions decisions);
  void set_daemons(std::vector<control::Daemon> daemons);

  /// What has ended, then what runs, then what waits.
  const std::vector<Item>& items() const { return items_; }
  /// Null while the list is empty.
  const Item* selected() const { return items_.empty() ? nullptr : &items_[index_]; }
  size_t selected_index() const { return index_; }

  /// Until the person moves the selection, it is on the oldest request, or else on the latest row.
  void move(ptrdiff_t steps);
  void follow();
  bool is_following() const { return chosen_.empty(); }

  const std::vector<control::Daemon>& daemons() const { return daemons_; }
  const overview::Decisions& decisions() const { return decisions_; }
  /// Null unless its daemon says that it runs.
  const control::RunningCommand* live(const overview::Row& row) const;
  bool is_undone(const overview::Row& row) const;

 private:
  void arrange();

  std::vector<overview::Row> rows_;
  /// The keys of those that only a daemon has told of.
  std::set<std::string> unlogged_;
  std::set<int64_t> undone_;
  overview::Decisions decisions_;
  std::vector<control::Daemon> daemons_;
  std::vector<Item> items_;
  /// The key that the person moved to.
  std::string chosen_;
  size_t index_ = 0;
};

}  // namespace cordon::watch
