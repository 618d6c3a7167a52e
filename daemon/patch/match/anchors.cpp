#include "patch/match/anchors.h"

#include <algorithm>

#include "base/text.h"

namespace cordon::patch {
namespace {

size_t indentation_of(std::string_view line) {
  return line.find_first_not_of(" \t");
}

/// The rule that diff and Git use by default for a hunk's heading.
bool starts_with_name(std::string_view text) {
  return !text.empty() &&
         (std::isalpha(static_cast<unsigned char>(text[0])) != 0 || text[0] == '_' || text[0] == '$');
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

bool ends_with_any(std::string_view text, std::string_view characters) {
  return !text.empty() && characters.contains(text.back());
}

/// A comment, a heading, an item of a list, or the start or end of a long string.
bool is_remark(std::string_view text) {
  // A private method, a CSS rule, an Objective-C method or an entry of a YAML list.
  if (starts_with_any(text, {"#", "- "}) && !text.starts_with("# ") && text.ends_with('{')) return false;
  if (text.starts_with("- ") && text.substr(0, text.find(' ', 2)).ends_with(':')) return false;
  return starts_with_any(text, {"#", "//", "/*", "* ", "- ", "--", ";", "%", "<!--", "\"\"\"", "'''", "`"});
}

std::string_view without_comment(std::string_view text) {
  return trim(text.substr(0, std::min({text.find(" //"), text.find("  # "), text.find(" /*")})));
}

std::string_view first_word(std::string_view text) {
  return text.substr(0, text.find_first_of(" \t:({"));
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

/// A line that opens a further part of the statement above it.
bool continues_block(std::string_view text) {
  return starts_with_any(text, {"{", "}", ")", "]"}) ||
         is_one_of(first_word(text),
                   {"else", "elif", "elsif", "except", "finally", "rescue", "ensure", "catch", "where"});
}

/// `[name]` in a TOML or INI file.
bool is_table_header(std::string_view line) {
  line = without_comment(line.substr(0, line.starts_with('[') ? line.size() : 0));
  return line.size() > 2 && line.ends_with(']') && line.find_first_of(",(") == std::string_view::npos;
}

bool is_function_in_one_line(std::string_view text) {
  return text.ends_with('}') && text.substr(0, text.find('{')).contains('(') &&
         text.find('{') < text.find('=') && std::ranges::count(text, '{') == std::ranges::count(text, '}') &&
         !is_one_of(first_word(text), {"if", "for", "while", "switch"}) && !continues_block(text);
}

}  // namespace

std::expected<std::vector<size_t>, Miss> Anchors::find(const Hunk& hunk) {
  std::vector<size_t> places;
  for (size_t i = 0; i < hunk.anchors.size(); ++i) {
    const size_t from = places.empty() ? 0 : places.front() + 1;
    std::vector<size_t> found = find_line(hunk.anchors[i], from, i > 0);
    std::vector<size_t> inner = i == 0 ? found : first_under(places, found);
    if (inner.empty() && !found.empty()) inner = first_under(places, find_part(hunk.anchors[i], from));
    if (inner.empty()) {
      return std::unexpected(
          Miss{.kind = Miss::Kind::no_anchor, .anchor = i, .from = from, .matches = std::move(found)});
    }
    places = std::move(inner);
  }
  return places;
}

std::vector<size_t> Anchors::find_line(std::string_view text, size_t from, bool nested) {
  // A nested anchor often lacks its indentation, and must not skip to an unindented twin further on.
  for (const Level level : std::span(all_levels).last(nested ? 1 : all_levels.size())) {
    std::vector<size_t> found = matcher_.find(Pattern(&text, 1), level, from);
    if (!found.empty()) return found;
  }
  return find_part(text, from);
}

std::vector<size_t> Anchors::find_part(std::string_view text, size_t from) {
  std::vector<size_t> found = matcher_.find_part(trim(text));
  std::erase_if(found, [&](size_t line) { return line < from; });
  return found;
}

std::vector<size_t> Anchors::first_under(const std::vector<size_t>& outers,
                                         const std::vector<size_t>& inners) {
  std::vector<size_t> chosen;
  for (const size_t outer : outers) {
    const auto next = std::ranges::upper_bound(inners, outer);
    if (next == inners.end() || matcher_.exhausted()) break;
    if ((chosen.empty() || chosen.back() != *next) && *next <= reach(outer).value_or(*next))
      chosen.push_back(*next);
  }
  return chosen;
}

bool Anchors::opens_block(size_t line) {
  if (is_remark(trim(lines_[line]))) return false;
  const size_t depth = indentation_of(lines_[line]);

  // A header may run over several lines, until its parentheses close.
  constexpr size_t longest_header = 50;
  const size_t limit = std::min(lines_.size(), line + longest_header);
  std::string_view text;
  ptrdiff_t open = 0;
  do {
    text = without_comment(lines_[line++]);
    open += std::ranges::count(text, '(') - std::ranges::count(text, ')');
  } while (open > 0 && line < limit && !ends_with_any(text, "{:;"));
  if (ends_with_any(text, ";,\\")) return false;

  while (line < limit && (trim(lines_[line]).empty() || trim(lines_[line]).starts_with('#'))) ++line;
  matcher_.charge(1);
  if (ends_with_any(text, "{") || is_function_in_one_line(text)) return true;
  if (line == lines_.size()) return false;
  const std::string_view next = trim(lines_[line]);
  if (first_word(next) == "where" || (text.ends_with('=') && is_one_of(first_word(text), {"def", "fun"})))
    return true;
  // A call that goes on in the next line is indented too.
  return next == "{" ||
         (!next.empty() && indentation_of(lines_[line]) > depth &&
          !starts_with_any(next, {".", "?", "&&", "||", "+", "<<"}) && !ends_with_any(text, "=+&|"));
}

/// For a block in braces: the line that closes it. Labels, here-documents and long strings may stand at the
/// margin before that.
std::optional<size_t> Anchors::closing_brace(size_t anchor) {
  const bool has_brace = without_comment(lines_[anchor]).ends_with('{') ||
                         (anchor + 1 < lines_.size() && trim(lines_[anchor + 1]) == "{") ||
                         without_comment(lines_[anchor]).ends_with(',');
  for (size_t line = anchor + 1; has_brace && line < lines_.size() && !matcher_.exhausted(); ++line) {
    matcher_.charge(1);
    if (indentation_of(lines_[line]) > indentation_of(lines_[anchor])) continue;
    const std::string_view text = trim(lines_[line]);
    if (text.starts_with('}')) return line;
    if (text.ends_with('{') && !continues_block(text)) break;
  }
  return std::nullopt;
}

std::optional<size_t> Anchors::reach(size_t anchor) {
  // A decorator belongs to the block below it.
  while (anchor + 1 < lines_.size() && trim(lines_[anchor]).starts_with('@') && !opens_block(anchor))
    ++anchor;
  const bool is_table = is_table_header(lines_[anchor]);
  if (!is_table && !opens_block(anchor)) return std::nullopt;
  const size_t depth = indentation_of(lines_[anchor]);
  size_t line = closing_brace(anchor).value_or(anchor) + 1;
  for (; line < lines_.size() && !matcher_.exhausted(); ++line) {
    matcher_.charge(1);
    // A blank line counts as deeply indented.
    if (indentation_of(lines_[line]) > depth) continue;
    if (is_table ? is_table_header(lines_[line]) : !continues_block(trim(lines_[line])) && opens_block(line))
      break;
  }
  return line;
}

bool Anchors::is_heading_of(std::string_view heading, size_t start) {
  if (start < scanned_) {
    matcher_.charge(start);
    scanned_ = 0;
    heading_ = {};
  }
  for (; scanned_ < start; ++scanned_) {
    if (starts_with_name(lines_[scanned_])) heading_ = lines_[scanned_];
  }
  // Diff cuts a long heading short, at 40 bytes or more.
  constexpr size_t shortest_cut = 32;
  return heading.size() < shortest_cut ? trim(heading_) == heading : heading_.starts_with(heading);
}

std::vector<size_t> Anchors::under_heading(std::string_view heading, std::vector<size_t> matches,
                                           size_t length) {
  const std::vector<size_t> places = find_heading(heading);
  std::erase_if(matches, [&](size_t start) {
    // A model may name a line that is part of the hunk.
    const auto after = std::ranges::lower_bound(places, start + length);
    return after == places.begin() || matcher_.exhausted() ||
           reach(*std::prev(after)).value_or(start) < start;
  });
  return matches;
}

}  // namespace cordon::patch
