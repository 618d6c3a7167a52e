// An anchor is the text after `@@`, which names a line above the hunk, such as its function. This finds those
// lines, and judges from indentation how far the block that each one opens reaches.

#pragma once

#include <cstddef>
#include <expected>
#include <optional>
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
  /// For an anchor that opens a block: the line that opens the next block beside or around it, or the end of
  /// the file. A hunk under that anchor may start no later. Nothing for any other anchor, such as a comment,
  /// a heading or a statement.
  std::optional<size_t> reach(size_t anchor);

  /// Whether `heading` is what diff would print for a hunk at `start`. It needs no search.
  bool is_heading_of(std::string_view heading, size_t start);
  /// The lines that `heading` may mean.
  std::vector<size_t> find_heading(std::string_view heading) { return find_line(heading, 0, false); }

  /// Those of `matches`, each `length` lines long, that lie in a block which `heading` opens.
  std::vector<size_t> under_heading(std::string_view heading, std::vector<size_t> matches, size_t length);

 private:
  std::vector<size_t> find_line(std::string_view text, size_t from, bool nested);
  std::vector<size_t> find_part(std::string_view text, size_t from);
  std::vector<size_t> first_under(const std::vector<size_t>& outers, const std::vector<size_t>& inners);
  bool opens_block(size_t line);
  std::optional<size_t> closing_brace(size_t anchor);

  Matcher& matcher_;
  const history::Lines& lines_;
  /// The last line before `scanned_` that diff would take for a heading.
  std::string_view heading_;
  size_t scanned_ = 0;
};

}  // namespace cordon::patch
