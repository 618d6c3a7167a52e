// Brings the stored index up to date with a list of the tree.

#pragma once

#include <functional>
#include <span>
#include <string>

#include "base/error.h"
#include "workspace/tree/path_classes.h"
#include "workspace/trigrams/catalog.h"

namespace cordon::trigrams {

/// What it costs a search to read a file, in bytes. Opening it counts too.
inline uint64_t cost_of_reading(const tree::Stamp& stamp) {
  return static_cast<uint64_t>(stamp.size) + (16 * kib);
}

struct Build {
  const workspace::Workspace& workspace;
  /// The index's own. The caller holds its lock.
  const std::string& folder;
  const Catalog& catalog;
  std::span<const tree::Entry> entries;
  /// No file that may be secret is indexed.
  const tree::Classes& classes;
  /// Files that together cost less to read than this are not worth a segment.
  uint64_t least_cost = 0;
  /// Asked between files and between chunks. It may sleep.
  std::function<bool()> go_on;
};

/// Writes segments for the files that have none, and replaces those that are mostly out of date.
Result<> build_segments(const Build& build);

}  // namespace cordon::trigrams
