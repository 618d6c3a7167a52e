#pragma once

#include <cstddef>
#include <expected>
#include <optional>
#include <utility>
#include <vector>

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

}  // namespace cordon::patch
