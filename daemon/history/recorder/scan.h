// Compares the tree with the baseline where a Lookout points, and brings the baseline up to date.
#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "history/recorder/lookout.h"
#include "history/recorder/runs.h"
#include "history/store/store.h"

namespace cordon::history {

struct Scanned {
  /// See Ledger.
  std::vector<std::string> unchecked;
  /// A file that has several names was written, and an event names only the one that was used.
  bool saw_hard_link = false;
};

/// The caller holds the store's lock. After a failure, part of the work may be stored, and `lookout` must
/// lose track.
Result<Scanned> scan(const workspace::Workspace& workspace, Store& store, Lookout& lookout,
                     const Attribution& attribution, const Dirty& dirty, const std::stop_token& stop);

}  // namespace cordon::history
