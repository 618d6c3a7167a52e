// The baseline: every covered path as it was when the history last looked. It is the next command's "before".
// It is stored folder by folder, and a large folder page by page, so that a change costs one page and no
// process holds the tree.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "history/store/version.h"

namespace cordon::history {

struct Known {
  std::string name;
  Version version;
  /// While a file has these, it need not be read again. `changed_ns` is 0 where that cannot be relied on.
  uint64_t inode = 0;
  int64_t changed_ns = 0;
};

struct Listing {
  /// Sorted by name.
  std::vector<Known> names;
  /// In a rebuildable folder no new name is taken up. Those that were known before it became one are still
  /// followed, so that marking a folder as a cache loses nothing.
  bool is_rebuildable = false;
  bool is_in_rebuildable = false;
  /// Where only some pages were read: it has the names from `start` up to `end`, but not that. Empty stands
  /// for no bound.
  std::string start;
  std::string end;

  bool is_left_out() const { return is_rebuildable && names.empty(); }
};

void each_field(Is<Known> auto& v, auto& io) {
  io(v.name, v.version, v.inode, v.changed_ns);
}

void each_field(Is<Listing> auto& v, auto& io) {
  io(v.names, v.is_rebuildable, v.is_in_rebuildable);
}

}  // namespace cordon::history
