#pragma once

#include <map>
#include <string>

#include "history/draft.h"
#include "patch/parse/syntax.h"

namespace cordon::patch {

/// Works out all that a patch does, block after block, or every reason why it does not apply.
/// `expected_sha256` maps paths to the hashes that they must have now, which also lets the patch replace
/// them.
history::Planned plan_patch(const Patch& patch, const std::map<std::string, std::string>& expected_sha256,
                            const history::Tree& tree);

/// Works out how to take back `done`, whose report is `report`, keeping what was edited since. An edit that
/// touches the patch's own lines is `patch_conflict`.
history::Planned plan_undo(const history::Transaction& done, const history::Report& report,
                           const history::Tree& tree);

}  // namespace cordon::patch
