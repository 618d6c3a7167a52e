#pragma once

#include <cstddef>
#include <expected>
#include <string>
#include <vector>

#include "patch/matcher.h"
#include "patch/syntax.h"

namespace cordon::patch {

struct Placement {
  /// Where the hunk's old lines start, from 0.
  size_t start = 0;
  /// What the sender should know about how the place was chosen, as clauses.
  std::vector<std::string> notes;
};

/// Why a hunk has no place.
struct Miss {
  enum class Kind { no_anchor, no_match, not_at_end, past_end, ambiguous };

  Kind kind = Kind::no_match;
  /// For `no_anchor`: which one.
  size_t anchor = 0;
  /// The line at which the failed search began.
  size_t from = 0;
  /// For `ambiguous` and `not_at_end`: where the hunk does match, in order.
  std::vector<size_t> matches;
};

using Placed = std::expected<Placement, Miss>;

/// Decides where each hunk of one block goes. It never chooses between places without evidence.
class Placer {
 public:
  explicit Placer(Matcher& matcher) : matcher_(matcher), lines_(matcher.lines()) {}

  /// Takes the hunks in the patch's order.
  Placed place(const Hunk& hunk);

 private:
  Placed place_insertion(const Hunk& hunk, const std::vector<size_t>& anchors);
  Placed place_context(const Hunk& hunk, Pattern old, const std::vector<size_t>& anchors);
  Placed place_at_end(Pattern old, size_t from);
  Placed place_anywhere(const Hunk& hunk, Pattern old);
  Placed place_after(const std::vector<size_t>& anchors, Pattern old);
  Placed choose(const Hunk& hunk, std::vector<size_t> matches, size_t length) const;
  Placed choose_by_order(std::vector<size_t> matches, size_t length) const;

  std::expected<std::vector<size_t>, Miss> find_anchors(const Hunk& hunk);
  std::vector<size_t> find_anchor(std::string_view text, size_t from, bool nested);
  size_t block_end(size_t anchor, size_t limit);

  Matcher& matcher_;
  const Lines& lines_;
  /// Where the previous hunk starts.
  size_t cursor_ = 0;
  bool in_order_ = true;
  /// How far the previous hunk was from its stated line.
  ptrdiff_t drift_ = 0;
};

}  // namespace cordon::patch
