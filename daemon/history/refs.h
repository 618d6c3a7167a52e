// Takes back changes to Git's refs by their names and values. Git moves a ref between its own file and
// `packed-refs` whenever it likes, so the files alone would conflict where the refs do not.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "history/commit/refusal.h"
#include "history/draft.h"

namespace cordon::history {

/// `changes` are those of one entry to the RefFiles of `git_dir`. If there is a `packed-refs`, it is among
/// them whether or not it changed.
Result<> take_back_refs(const std::string& git_dir, std::span<const PathChange> changes, bool force,
                        DraftTree& draft, Contents& contents, std::vector<Conflict>& conflicts);

}  // namespace cordon::history
