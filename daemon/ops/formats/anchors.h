// GitHub's rules for naming a heading's anchor, and for matching a link's #fragment to one.

#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>

namespace cordon::formats {

/// The form in which an anchor and a link's fragment are compared: in lower case, and without the
/// "user-content-" that GitHub puts before each id.
std::string anchor_key(std::string_view name);

/// A looser form of a name, for suggesting the anchor that was meant. It ignores punctuation, and the
/// invisible characters that an emoji leaves behind.
std::string loose_anchor(std::string_view name);

/// "#" and the anchor, as it can be typed into a link.
std::string as_fragment(std::string_view anchor);

/// Names the headings of one file as GitHub does: "A b!" is "a-b", and then "a-b-1".
class HeadingNames {
 public:
  /// `text` is the heading as it is shown, without markup.
  std::string next(std::string_view text);

 private:
  /// Each name that is taken, and how often it has been asked for since.
  std::unordered_map<std::string, size_t> repeats_;
};

}  // namespace cordon::formats
