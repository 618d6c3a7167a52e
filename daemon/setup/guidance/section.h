// Cordon's section of an instruction file such as AGENTS.md: the lines between its two markers. Texts are
// UTF-8, and a body has "\n" after each line.

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace cordon::setup {

inline constexpr size_t max_section_bytes = 4096;
/// No body may hold this.
inline constexpr std::string_view marker_start = "<!-- cordon:";

/// Nothing where there are no markers. Those in a fenced code block do not count.
/// An error starts with "line N: ".
Result<std::optional<std::string>> read_section(std::string_view text);
/// The offset of the end marker. Nothing where there is none, or the markers are broken.
std::optional<size_t> section_end(std::string_view text);
/// Adds the markers at the end if there are none.
Result<std::string> with_section(std::string_view text, std::string_view body);
/// Without the markers too, and the empty line before them.
Result<std::string> without_section(std::string_view text);

}  // namespace cordon::setup
