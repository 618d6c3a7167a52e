// Changing one value in the text of a JSON or TOML file, and nothing around it: comments and layout stay.

#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <boost/json/value.hpp>

#include "base/error.h"

namespace cordon::setup {

/// The path of keys to a value. In a list a key is an index, or `list_end` to add an item.
using Keys = std::span<const std::string>;
inline constexpr std::string_view list_end = "-";

/// The text is UTF-8 with no byte order mark. An error starts with "line N: ".
struct ConfigFormat {
  Result<std::optional<boost::json::value>> (*find)(std::string_view text, Keys keys);
  /// Creates the objects and lists that the keys lead through, if they are missing.
  Result<std::string> (*set)(std::string_view text, Keys keys, const boost::json::value& value);
  Result<std::string> (*erase)(std::string_view text, Keys keys);
};

/// With comments and trailing commas.
extern const ConfigFormat json_format;
/// Keys must need no quotes, and lead through no list. An object below the top becomes a [table].
extern const ConfigFormat toml_format;

/// Whether it is JSON only with comments or trailing commas.
bool needs_lenient_json(std::string_view text);

/// Indented by two spaces, with a line end.
std::string pretty_json(const boost::json::value& value);

/// The ending of the first line, or "\n".
inline std::string_view line_end_of(std::string_view text) {
  const size_t end = text.find('\n');
  return end != std::string_view::npos && end > 0 && text[end - 1] == '\r' ? "\r\n" : "\n";
}

/// What to add so that the next text starts a line, after an empty one unless there is no text.
inline std::string gap_after(std::string_view text) {
  const std::string end(line_end_of(text));
  return text.empty() ? "" : text.ends_with('\n') ? end : end + end;
}

}  // namespace cordon::setup
