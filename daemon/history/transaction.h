#pragma once

#include <string>
#include <vector>

#include "history/disk.h"
#include "history/journal.h"
#include "history/record.h"

// Making a planned patch happen entirely or not at all. The caller holds the patch lock.
namespace cordon::history {

/// Journal, stage, swap, commit. On success every file is new and durable, and the result is any warnings.
/// On failure every file is as it was, unless the code is `patch_rollback_failed`.
Result<std::vector<std::string>> commit_record(const Record& record, const Disk& disk,
                                               const Journal& journal);

/// Finishes a patch that was interrupted after its commit, and rolls back any other. It can itself be
/// interrupted and run again. The result says what was done, and is empty if there was nothing to do.
Result<std::vector<std::string>> recover_record(const Disk& disk, const Journal& journal);

}  // namespace cordon::history
