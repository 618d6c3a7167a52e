// Putting runs of new lines in the place of old ones. Hunks and `edits` both come down to this.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "history/commit/diff.h"
#include "patch/match/miss.h"

namespace cordon::patch {

/// One run of removed and added lines, at its place in the file.
struct Splice {
  size_t start = 0;
  size_t removed = 0;
  std::vector<std::string_view> added;
  /// The position of the hunk or the edit that it comes from.
  size_t hunk = 0;
};

struct Rewritten {
  std::string bytes;
  std::vector<history::Range> ranges;
  std::vector<std::string> warnings;
};

/// The new contents, or a problem for each hunk or edit that does not apply.
using Rewrite = std::expected<Rewritten, std::vector<Problem>>;

/// By place, with an insertion before a removal that starts at the same line.
void sort_splices(std::vector<Splice>& splices);

/// New lines get the endings of those around them.
Rewritten assemble(const history::Lines& lines, std::span<const Splice> sorted, bool final_newline);

}  // namespace cordon::patch
