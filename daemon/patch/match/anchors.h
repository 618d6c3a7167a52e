// An anchor is the text after `@@`, which names a line above the hunk, such as its function. This finds those
// lines, and judges from indentation how far the block that each one opens reaches.

#pragma once

#include <cstddef>
#include <expected>
#include <string_view>
#include <vector>

#include "patch/match/matcher.h"
#include "patch/match/miss.h"
#include "patch/parse/syntax.h"

namespace cordon::patch {

class Anchors {
 public:
  explicit Anchors(Matcher& matcher) : matcher_(matcher), lines_(matcher.lines()) {}

  /// Each line that the hunk's last anchor may mean.
  std::expected<std::vector<size_t>, Miss> find(const Hunk& hunk);
  /// The first line past what is indented under `anchor`, or `limit` if that comes first or nothing is.
  size_t block_end(size_t anchor, size_t limit);
  /// Whether something is indented under `anchor`, and reaches as far as `line`.
  bool encloses(size_t anchor, size_t line);

  /// Whether `heading` is what diff would print for a hunk at `start`. It needs no search.
  bool is_heading_of(std::string_view heading, size_t start);
  /// Those of `matches`, each `length` lines long, that lie in a block which `heading` opens.
  std::vector<size_t> under_heading(std::string_view heading, std::vector<size_t> matches, size_t length);

 private:
  std::vector<size_t> find_line(std::string_view text, size_t from, bool nested);
  std::vector<size_t> find_part(std::string_view text, size_t from);
  std::vector<size_t> first_under(const std::vector<size_t>& outers, const std::vector<size_t>& inners);
  bool is_in_a_later_block(size_t outer, size_t inner);

  Matcher& matcher_;
  const history::Lines& lines_;
  /// The last line before `scanned_` that diff would take for a heading.
  std::string_view heading_;
  size_t scanned_ = 0;
};

}  // namespace cordon::patch
