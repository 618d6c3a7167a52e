// Decides where each hunk of one block goes. It never chooses between places without evidence.

#pragma once

#include <cstddef>
#include <expected>
#include <string>
#include <vector>

#include "patch/match/anchors.h"
#include "patch/match/matcher.h"
#include "patch/match/miss.h"
#include "patch/parse/syntax.h"

namespace cordon::patch {

struct Placement {
  /// Where the hunk's old lines start, from 0.
  size_t start = 0;
  /// What the sender should know about how the place was chosen, as clauses.
  std::vector<std::string> notes;
  /// Where the hunk is indented otherwise than the file: its "+" lines, indented to fit.
  std::vector<std::string> shifted;
};

using Placed = std::expected<Placement, Miss>;

class Placer {
 public:
  explicit Placer(Matcher& matcher) : matcher_(matcher), lines_(matcher.lines()), anchors_(matcher) {}

  /// Takes the hunks in the patch's order.
  Placed place(const Hunk& hunk);

 private:
  Placed place_insertion(const Hunk& hunk, const std::vector<size_t>& anchors);
  Placed place_context(const Hunk& hunk, Pattern old, const std::vector<size_t>& anchors);
  Placed place_at_end(Pattern old, const std::vector<size_t>& anchors);
  Placed place_anywhere(const Hunk& hunk, Pattern old);
  Placed place_after(const Hunk& hunk, Pattern old, const std::vector<size_t>& anchors);
  Placed choose(const Hunk& hunk, std::vector<size_t> matches, size_t length) const;
  Placed choose_by_order(std::vector<size_t> matches, size_t length) const;

  // These test a place that matches against the hunk's line number and heading, and may refuse it.
  Placed check_stated_line(Placement placement, const Hunk& hunk, Pattern old) const;
  Placed check_heading(Placed placed, const Hunk& hunk, Pattern old);
  Placed check_under_heading(Placement placement, const Hunk& hunk, Pattern old);

  std::optional<size_t> find_result_around(const Hunk& hunk, size_t start, size_t length);

  Matcher& matcher_;
  const history::Lines& lines_;
  Anchors anchors_;
  /// Where the previous hunk starts.
  size_t cursor_ = 0;
  bool in_order_ = true;
  /// How far the previous hunk was from its stated line.
  ptrdiff_t drift_ = 0;
};

}  // namespace cordon::patch
