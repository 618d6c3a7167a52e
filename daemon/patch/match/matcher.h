// Finds runs of a patch's lines in one file, exactly or ignoring white space and punctuation. The file is
// indexed once for each level that is used, and a search then costs at most one pass over integers.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "history/commit/diff.h"
#include "patch/parse/syntax.h"

namespace cordon::patch {

/// What a comparison of two lines ignores. Each level also ignores what those before it do.
enum class Level { exact, trailing_space, indentation, punctuation };

inline constexpr std::array all_levels{Level::exact, Level::trailing_space, Level::indentation,
                                       Level::punctuation};

/// The part of a line that `level` compares. It points into `line` or `buffer`.
std::string_view normalize_line(std::string_view line, Level level, std::string& buffer);

using Pattern = std::span<const std::string_view>;

class Matcher {
 public:
  static constexpr size_t all = std::numeric_limits<size_t>::max();

  /// Only the lines, anchors and headings of `hunks` can be searched for.
  Matcher(const history::Lines& lines, std::span<const Hunk> hunks);

  const history::Lines& lines() const { return lines_; }

  bool matches_at(Pattern pattern, Level level, size_t start) const;
  /// The first `limit` starts, from line `from` on, of a pattern that is not empty.
  std::vector<size_t> find(Pattern pattern, Level level, size_t from = 0, size_t limit = all);
  /// The lines that hold `text` between word boundaries.
  std::vector<size_t> find_part(std::string_view text);
  /// The start, from `from` on, at which most of the pattern's lines agree with the file.
  std::optional<size_t> find_nearest(Pattern pattern, size_t from);

  /// Thousands of hunks that each have to be sought all through a huge file would take quadratic time, so the
  /// work is bounded. Past the bound, searches find nothing and their results must not be used.
  bool exhausted() const { return work_ > budget_; }
  void charge(size_t steps) { work_ += steps; }

 private:
  struct Index {
    std::unordered_map<std::string_view, uint32_t> ids;
    std::deque<std::string> folded;
    /// The id of each line of the file, or 0 for one that the patch does not have.
    std::vector<uint32_t> file;
    /// Where each id occurs in the file.
    std::vector<std::vector<uint32_t>> places;
  };

  const Index& index(Level level);
  std::vector<uint32_t> ids_of(Pattern pattern, Level level);
  std::optional<size_t> find_similar_line(std::string_view text, size_t from);

  const history::Lines& lines_;
  std::span<const Hunk> hunks_;
  std::array<std::optional<Index>, all_levels.size()> indexes_;
  size_t work_ = 0;
  size_t budget_;
};

/// With digits, and every byte that is not ASCII. Text without any is no evidence of a place.
size_t count_letters(std::string_view text);

}  // namespace cordon::patch
