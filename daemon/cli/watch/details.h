// Fetching what the pane shows for an item.

#pragma once

#include "cli/watch/pane.h"
#include "overview/timeline.h"
#include "overview/waiting.h"

namespace cordon::watch {

Detail detail_of(const overview::Waiting& waiting, const workspace::Workspace& workspace);

/// A command's output, or what the row changed. A command that changed something has both, and `wants_diff`
/// chooses. It may be slow.
Detail fetch_detail(const overview::Row& row, bool wants_diff, const history::History& history);

}  // namespace cordon::watch
