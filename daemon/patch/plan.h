// From a parsed patch to a change set. Nothing here writes a file.

#pragma once

#include <cstddef>
#include <expected>
#include <map>
#include <span>
#include <string>

#include "history/commit/plan.h"
#include "patch/edits.h"
#include "patch/parse/syntax.h"
#include "patch/refusal.h"

namespace cordon::patch {

inline constexpr size_t max_files = 2000;

using Planned = std::expected<history::Plan, Refusal>;

/// What a request says about its files.
struct Baseline {
  /// The hashes that paths must have now. Giving one also lets the request replace that file.
  std::map<std::string, std::string> expected_sha256;
  NamedEncoding encoding;
};

/// Works out all that a patch does, block after block, or every reason why it does not apply.
Planned plan_patch(const Patch& patch, const Baseline& baseline, const history::Tree& tree);

/// The same for edits that passed check_edits(). Those with line numbers go first, since their numbers refer
/// to the file as it was. The rest follow in order, each on the result of those before.
Planned plan_edits(std::span<const Edit> edits, const Baseline& baseline, const history::Tree& tree);

}  // namespace cordon::patch
