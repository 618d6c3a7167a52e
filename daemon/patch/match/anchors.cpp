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

std::string_view first_word(std::string_view text) {
  return text.substr(0, text.find(' '));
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
    if ((chosen.empty() || chosen.back() != *next) && !is_in_a_later_block(outer, *next))
      chosen.push_back(*next);
  }
  return chosen;
}

/// Whether `inner` belongs to a block after that of `outer`, as when a class lacks the method and the next
/// class has it. A label, a comment or a string at the margin does not end a class, but a definition does.
bool Anchors::is_in_a_later_block(size_t outer, size_t inner) {
  const size_t depth = indentation_of(lines_[outer]);
  if (indentation_of(lines_[inner]) <= depth) return false;
  for (size_t line = block_end(outer, inner); line < inner; ++line) {
    matcher_.charge(1);
    const std::string_view text = trim(lines_[line]);
    if (indentation_of(lines_[line]) > depth || !starts_with_name(text)) continue;
    if (first_word(text) == first_word(trim(lines_[outer])) || text.ends_with('{') || text.ends_with("):"))
      return true;
  }
  return false;
}

size_t Anchors::block_end(size_t anchor, size_t limit) {
  const size_t depth = indentation_of(lines_[anchor]);
  bool opened = false;
  for (size_t line = anchor + 1; line < limit; ++line) {
    matcher_.charge(1);
    const std::string_view text = trim(lines_[line]);
    if (text.empty()) continue;
    if (indentation_of(lines_[line]) > depth) {
      opened = true;
    } else if (!std::string_view("{})]#").contains(text.front())) {
      return opened ? line : limit;
    }
  }
  return limit;
}

bool Anchors::encloses(size_t anchor, size_t line) {
  size_t first = anchor + 1;
  while (first < line && (trim(lines_[first]).empty() || trim(lines_[first]) == "{")) ++first;
  matcher_.charge(first - anchor);
  return indentation_of(lines_[first]) > indentation_of(lines_[anchor]) && block_end(anchor, line + 1) > line;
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
  const std::vector<size_t> places = find_line(heading, 0, false);
  std::erase_if(matches, [&](size_t start) {
    // A model may name a line that is part of the hunk.
    const auto after = std::ranges::lower_bound(places, start + length);
    return after == places.begin() || matcher_.exhausted() ||
           block_end(*std::prev(after), start + 1) <= start;
  });
  return matches;
}

}  // namespace cordon::patch
