#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

// Enough of a reading of source files to find the names that they mention.
namespace cordon::detection {

/// A dependency or a module, as a file spells it.
struct Mention {
  std::string name;
  /// From 1, or 0 where it is not known.
  size_t line = 0;

  bool operator==(const Mention&) const = default;
};

/// `slashes` is C's two kinds. `hash` also takes Python's triple quotes for comments.
enum class Comments { slashes, hash, xml };

/// The text with spaces for its comments, so everything else keeps its line.
std::string without_comments(std::string_view text, Comments style);

/// The first group that takes part in each match.
std::vector<Mention> find_mentions(std::string_view text, const re2::RE2& pattern);
/// What `item` finds in each mention that `section` finds.
std::vector<Mention> find_within(std::string_view text, const re2::RE2& section, const re2::RE2& item);

}  // namespace cordon::detection
