// Keeps the store within its age and its quota.
#pragma once

#include "history/store/store.h"

namespace cordon::history {

/// Drops the entries that are too old, then the oldest until the store takes at most `limit` bytes, and then
/// every content that nothing refers to. The baseline and the newest entry always stay. It reads the whole
/// store. Gives how many entries it dropped.
Result<size_t> sweep(Store& store, uint64_t limit);

/// Sweeps only when there is enough to gain, so that the cost for each entry stays constant.
Result<> sweep_if_due(Store& store);

}  // namespace cordon::history
