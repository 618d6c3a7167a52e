// Why a hunk has no place in its file: as the search finds it, and as the sender is told.

#pragma once

#include <cstddef>
#include <expected>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "patch/match/matcher.h"
#include "patch/parse/syntax.h"

namespace cordon::patch {

/// Why a hunk has no place. Lines count from 0.
struct Miss {
  enum class Kind { no_anchor, no_match, not_at_end, past_end, ambiguous, repeated, indentation };

  Kind kind = Kind::no_match;
  /// For `no_anchor`: which one.
  size_t anchor = 0;
  /// The line at which the failed search began.
  size_t from = 0;
  /// Where it kept to a block: the line before which that ends.
  std::optional<size_t> until;
  /// Where the hunk does match, in order. For `no_anchor`, where the anchor does, in the wrong block.
  std::vector<size_t> matches;
  /// For `ambiguous`: the hunk's result stands here, where it points, and its old lines only elsewhere. For
  /// `repeated`: it stands here, with the old lines inside it.
  std::optional<size_t> applied_at;
};

inline std::unexpected<Miss> ambiguous(std::vector<size_t> matches) {
  return std::unexpected(Miss{.kind = Miss::Kind::ambiguous, .matches = std::move(matches)});
}

/// Some lines of a file, for a model to copy.
struct Excerpt {
  /// Counted from 1.
  size_t start_line = 0;
  std::vector<std::string> lines;
};

/// Why one hunk or one block does not apply.
struct Problem {
  Error error;
  std::string path;
  std::string retry_hint;
  /// Counted from 0 within the block. The members below are for hunks only.
  std::optional<size_t> hunk_index;
  /// 0 for an entry of `edits`, whose position is `hunk_index`.
  size_t patch_line = 0;
  size_t match_count = 0;
  /// The first few places that match, counted from 1.
  std::vector<size_t> candidate_lines;
  /// The text around those places.
  std::vector<Excerpt> candidates;
  std::optional<Excerpt> nearest;
  /// For a whole patch too.
  bool already_applied = false;
};

/// "line 3" or "lines 3, 9", for places that are `length` lines long. It also puts them in `problem`.
std::string list_matches(const std::vector<size_t>& matches, size_t length, const history::Lines& lines,
                         bool detailed, Problem& problem);

/// Quotes the text that is most like `pattern`, and names the first line in which it differs.
void show_nearest(Pattern pattern, size_t from, Matcher& matcher, Problem& problem);

/// Says why a hunk has no place, with what it takes to repair it. Only a `detailed` problem quotes the file.
/// The caller fills in the path and the hunk's position.
Problem explain_miss(const Miss& miss, const Hunk& hunk, Matcher& matcher, bool detailed);

}  // namespace cordon::patch
