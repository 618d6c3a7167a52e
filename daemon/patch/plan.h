// From a parsed patch to a change set. Nothing here writes a file.

#pragma once

#include <cstddef>
#include <expected>
#include <map>
#include <string>

#include "history/plan.h"
#include "patch/parse/syntax.h"
#include "patch/refusal.h"

namespace cordon::patch {

inline constexpr size_t max_files = 2000;

using Planned = std::expected<history::Plan, Refusal>;

/// Works out all that a patch does, block after block, or every reason why it does not apply.
/// `expected_sha256` maps paths to the hashes that they must have now, which also lets the patch replace
/// them.
Planned plan_patch(const Patch& patch, const std::map<std::string, std::string>& expected_sha256,
                   const history::Tree& tree);

}  // namespace cordon::patch
