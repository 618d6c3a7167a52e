// Turns the record of a finished commit into an entry of the history.
#pragma once

#include "history/commit/disk.h"
#include "history/commit/record.h"
#include "history/recorder/lookout.h"
#include "history/store/store.h"

namespace cordon::history {

/// Stores the entry durably, unless it is there already. It keeps the record's id if that is free.
Result<> archive(const Record& record, const Disk& disk, const workspace::Workspace& workspace, Store& store);

/// Every path that a change set touches.
Dirty paths_of(const ChangeSet& change_set);

}  // namespace cordon::history
