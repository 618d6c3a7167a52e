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
  return starts_with_any(text, {"#", "//", "/*", "* ", "- ", "--", ";", "%", "<!--", "\"\"\"", "'''", "`"});
}

std::string_view without_comment(std::string_view text) {
  return trim(text.substr(0, std::min({text.find(" //"), text.find("  # "), text.find(" /*")})));
}

/// Such as `out:` or `public:`, which stand at the margin inside a block. In YAML the same shape opens one.
bool is_label(std::string_view text) {
  text = without_comment(text);
  return text.ends_with(':') && text.find_first_of(" (") == std::string_view::npos;
}

/// A line that opens a further part of the statement above it.
bool continues_block(std::string_view text) {
  return starts_with_any(text, {"{", "}", ")", "]", "else", "elif ", "elsif ", "except", "finally", "rescue",
                                "ensure", "catch", "where"});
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
  if (ends_with_any(text, "{")) return true;
  if (line == lines_.size()) return false;
  const std::string_view next = trim(lines_[line]);
  // A call that goes on in the next line is indented too.
  return next == "{" ||
         (!next.empty() && indentation_of(lines_[line]) > depth &&
          !starts_with_any(next, {".", "?", "&&", "||", "+", "<<"}) && !ends_with_any(text, "=+&|"));
}

std::optional<size_t> Anchors::reach(size_t anchor) {
  if (!opens_block(anchor)) return std::nullopt;
  const size_t depth = indentation_of(lines_[anchor]);
  const bool labels_open_blocks = is_label(trim(lines_[anchor]));
  size_t line = anchor + 1;
  for (; line < lines_.size() && !matcher_.exhausted(); ++line) {
    matcher_.charge(1);
    // A blank line counts as deeply indented.
    if (indentation_of(lines_[line]) > depth) continue;
    const std::string_view text = trim(lines_[line]);
    if (!continues_block(text) && (labels_open_blocks || !is_label(text)) && opens_block(line)) break;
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
