#pragma once

#include <optional>
#include <string_view>

namespace cordon::git {

/// Removes and gives the text before the next `end`. Nothing where there is no `end`, as in cut output.
inline std::optional<std::string_view> take_until(std::string_view& text, char end) {
  const size_t at = text.find(end);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view field = text.substr(0, at);
  text.remove_prefix(at + 1);
  return field;
}

}  // namespace cordon::git
