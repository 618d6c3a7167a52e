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
  enum class Kind { no_anchor, no_match, not_at_end, past_end, ambiguous };

  Kind kind = Kind::no_match;
  /// For `no_anchor`: which one.
  size_t anchor = 0;
  /// The line at which the failed search began.
  size_t from = 0;
  /// Where the hunk does match, in order. For `no_anchor`, where the anchor does, in the wrong block.
  std::vector<size_t> matches;
  /// For `ambiguous`: the hunk's result stands here, where it points, and its old lines only elsewhere.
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
  size_t patch_line = 0;
  size_t match_count = 0;
  /// The first few places that match, counted from 1.
  std::vector<size_t> candidate_lines;
  /// The text around those places.
  std::vector<Excerpt> candidates;
  std::optional<Excerpt> nearest;
  bool already_applied = false;
};

/// Says why a hunk has no place, with what it takes to repair it. Only a `detailed` problem quotes the file.
/// The caller fills in the path and the hunk's position.
Problem explain_miss(const Miss& miss, const Hunk& hunk, Matcher& matcher, bool detailed);

}  // namespace cordon::patch
