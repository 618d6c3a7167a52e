#pragma once

#include <map>
#include <string>

#include "patch/draft.h"
#include "patch/syntax.h"

namespace cordon::patch {

/// Works out all that a patch does, block after block, or every reason why it does not apply.
/// `expected_sha256` maps paths to the hashes that they must have now, which also lets the patch replace
/// them.
Planned plan_patch(const Patch& patch, const std::map<std::string, std::string>& expected_sha256,
                   const Tree& tree);

/// Works out how to take back `done`, whose report is `report`, keeping what was edited since. An edit that
/// touches the patch's own lines is `patch_conflict`.
Planned plan_undo(const Transaction& done, const Report& report, const Tree& tree);

}  // namespace cordon::patch
