#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "history/lines.h"

// Comparing two versions of a file.
namespace cordon::history {

/// The ranges in which two texts differ, line endings included. They are the fewest lines possible unless the
/// texts are so different that the search would be slow; then one range covers all that differs.
std::vector<Range> diff_lines(const Lines& before, const Lines& after);

/// The same for two files' bytes, in any encoding. Binary files have no ranges.
std::vector<Range> diff_files(std::string_view before, std::string_view after);

/// The hunks of a unified diff with three lines of context, as UTF-8. Empty for a binary file.
std::optional<std::string> unified_hunks(std::string_view before, std::string_view after);

/// `base` with the changes of both `ours` and `theirs`. Empty where those touch, or for a binary file.
std::optional<std::string> merge_files(std::string_view base, std::string_view ours, std::string_view theirs);

}  // namespace cordon::history
