// Finds the names that a source file mentions, such as its imports, by patterns and without parsing it.

#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace cordon::detection {

/// A dependency or a module, as a file spells it.
struct Mention {
  std::string name;
  /// From 1, or 0 where it is not known.
  size_t line = 0;

  bool operator==(const Mention&) const = default;
};

/// `slashes` is // and /* */. `hash` also takes Python's triple quotes for comments.
enum class Comments { slashes, hash, xml };

/// The text with spaces for its comments, so everything else keeps its line.
std::string without_comments(std::string_view text, Comments style);

/// For each match of `pattern`, the first of its groups that is not empty.
std::vector<Mention> find_mentions(std::string_view text, const re2::RE2& pattern);
/// What `item` finds in each mention that `section` finds.
std::vector<Mention> find_within(std::string_view text, const re2::RE2& section, const re2::RE2& item);

/// The modules that the first 64 KiB of a source file import, in the language of its name. `text` comes from
/// formats::plain_text().
std::vector<Mention> find_imports(std::string_view path, std::string_view text);

/// Whether `imported` is `module` or a part of it, as "django.db" is of "django".
bool is_part_of_module(std::string_view imported, std::string_view module);

}  // namespace cordon::detection
