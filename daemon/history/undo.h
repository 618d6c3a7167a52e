// Works out how to take entries back, keeping what was edited since.
#pragma once

#include <expected>
#include <span>
#include <string>
#include <vector>

#include "history/commit/record.h"
#include "history/commit/refusal.h"
#include "history/draft.h"
#include "history/store/store.h"
#include "workspace/tree/path_classes.h"

namespace cordon::history {

struct UndoOptions {
  /// Only these, and what lies below them.
  std::vector<std::string> paths;
  /// Where a later edit is in the way, it gives way. It stays in the history.
  bool force = false;
  bool dry_run = false;
  std::string claim_id;
  std::string caller;
};

/// `entries` are given oldest first. The record has its report, and no id. An edit that touches the lines
/// which they changed is `patch_conflict`.
std::expected<Record, Refusal> plan_undo(const workspace::Workspace& workspace,
                                         std::span<const Entry> entries, const UndoOptions& options,
                                         const tree::Classes& classes, Store& store, DraftTree& draft);

}  // namespace cordon::history
