// Which of Git's objects an undo brings back. It removes none, unless their whole repository goes.
#pragma once

#include <span>
#include <vector>

#include "history/commit/refusal.h"
#include "history/draft.h"
#include "history/store/store.h"
#include "workspace/root/workspace.h"

namespace cordon::history {

/// `changes` are those that the entries made to objects. Call it once every ref is as it is to be.
Result<> take_back_objects(std::span<const PathChange> changes, DraftTree& draft);

/// Git may have pruned what a restored ref or index of the workspace's repository needs. The store still
/// holds those objects, unless it has been swept since, and then the ref is a conflict.
Result<> restore_pruned_objects(const workspace::Workspace& workspace, DraftTree& draft, Store& store,
                                std::vector<Conflict>& conflicts);

}  // namespace cordon::history
