// Regular expressions over a command's output, as for `wait_for`.

#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include "base/error.h"

namespace re2 {
class RE2;
}

namespace cordon::commands {

/// A regular expression in RE2's syntax, in which ^ and $ match at each line. Cheap to copy, and thread-safe.
class Pattern {
 public:
  /// `argument` names it in the error.
  static Result<Pattern> compile(std::string_view source, std::string_view argument);

  /// The first match that starts at `from` or later. What comes before still counts for ^ and \b.
  std::optional<std::string_view> find(std::string_view text, size_t from = 0) const;

 private:
  std::shared_ptr<const re2::RE2> regex_;
};

}  // namespace cordon::commands
