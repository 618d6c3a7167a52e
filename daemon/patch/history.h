#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "history/journal.h"
#include "patch/engine.h"

// Reading the journal as the history of patches.
namespace cordon::patch {

/// Visits the patches from the newest back, until `visit` gives false. One that cannot be read has no files,
/// and a warning that says why.
Result<> walk_history(const history::Journal& journal, const std::function<bool(HistoryEntry)>& visit);

/// `not_found` if the history has no such patch.
Result<history::Record> find_record(const history::Journal& journal, std::string_view id);

/// The record that `cordon undo` means by `id`, unless that has been undone.
Result<history::Record> find_record_to_undo(const history::Journal& journal, std::string_view id);

std::string record_diff(const history::Record& record);

/// With paths from `base`, which holds every change.
std::string changes_diff(const NetChanges& net, std::string_view base);

}  // namespace cordon::patch
