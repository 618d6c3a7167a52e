#pragma once

#include <compare>
#include <cstddef>
#include <string>

namespace cordon::formats {

/// Something wrong in a file. Findings sort by their place.
struct Finding {
  /// Relative to the workspace. A parser leaves it empty.
  std::string path;
  /// From 1, or 0 for the file as a whole.
  size_t line = 0;
  std::string code;
  std::string message;

  auto operator<=>(const Finding&) const = default;
};

}  // namespace cordon::formats
