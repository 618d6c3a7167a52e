// Unicode writes "é" as one character or as "e" with a combining accent, and editors show the two alike. A
// query is rewritten to find both, so that the text itself need not be normalized.
#pragma once

#include <string>
#include <string_view>

namespace cordon::files {

/// An RE2 pattern that matches what `regex` does, with each accented character in either form. A range or a
/// negated class stays as it is.
std::string in_either_form(std::string_view regex);

}  // namespace cordon::files
