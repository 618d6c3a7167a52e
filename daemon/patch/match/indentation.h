// Indents a hunk's new lines to fit, after its old lines have matched only with indentation ignored.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "history/commit/diff.h"
#include "patch/parse/syntax.h"

namespace cordon::patch {

/// Whether some old line of the hunk is indented otherwise than the file's, whose first is at `start`.
bool is_indented_otherwise(const Hunk& hunk, const history::Lines& lines, size_t start);

/// The hunk's "+" lines, shifted as its old lines were. A shift adds or removes the same indentation on every
/// line, and may turn spaces into tabs or back. Nothing where no single shift explains the old lines, or
/// where the new lines do not seem to have had the same one.
std::optional<std::vector<std::string>> shift_new_lines(const Hunk& hunk, const history::Lines& lines,
                                                        size_t start);

}  // namespace cordon::patch
