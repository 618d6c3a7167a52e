// Second opinions on a place: what else the hunk says may speak against it.

#include <algorithm>

#include "base/text.h"
#include "patch/match/placement.h"

namespace cordon::patch {
namespace {

std::unexpected<Miss> applied_or_elsewhere(size_t applied_at, size_t elsewhere) {
  return std::unexpected(
      Miss{.kind = Miss::Kind::ambiguous, .matches = {elsewhere}, .applied_at = applied_at});
}

}  // namespace

Placed Placer::check_block(Placement placement, const Hunk& hunk, Pattern old,
                           const std::vector<size_t>& anchors) {
  if (anchors.empty()) return placement;
  const size_t anchor = *std::prev(std::ranges::upper_bound(anchors, placement.start));
  const size_t end = anchors_.block_end(anchor, placement.start + 1);
  if (end > placement.start) return placement;
  // A stricter or later match in the next function must not win over one in the function that was named.
  const std::vector<size_t> loose = matcher_.find(old, Level::punctuation, anchor, 1);
  if (!loose.empty() && loose.front() < end) return ambiguous({loose.front(), placement.start});
  // Nor may a patch that is sent twice go on to the next function.
  if (const std::vector<std::string_view> result = hunk.new_lines(); !result.empty()) {
    const std::vector<size_t> done = matcher_.find(result, Level::trailing_space, anchor, 1);
    if (!done.empty() && done.front() < end) return applied_or_elsewhere(done.front(), placement.start);
  }
  placement.notes.push_back(
      fmt::format("that is past the block which its anchor opens at line {}", anchor + 1));
  return placement;
}

Placed Placer::check_stated_line(Placement placement, const Hunk& hunk, Pattern old) const {
  if (!hunk.stated_start) return placement;
  const size_t stated = *hunk.stated_start + drift_;
  if (placement.start == stated) return placement;
  const std::vector<std::string_view> result = hunk.new_lines();
  const bool apart = placement.start + old.size() <= stated || stated + result.size() <= placement.start;
  if (apart && !result.empty() && matcher_.matches_at(result, Level::exact, stated))
    return applied_or_elsewhere(stated, placement.start);
  if (matcher_.matches_at(old, Level::punctuation, stated))
    placement.notes.push_back(fmt::format("it also fits its own line {}, but less exactly", stated + 1));
  return placement;
}

/// A model names the function after a numbered header far more reliably than it counts lines.
Placed Placer::check_heading(Placed placed, const Hunk& hunk, Pattern old) {
  if (hunk.heading.empty()) return placed;
  if (placed ? anchors_.is_heading_of(hunk.heading, placed->start)
             : placed.error().kind != Miss::Kind::ambiguous || placed.error().applied_at) {
    return placed;
  }
  std::vector<size_t> matches = placed ? matcher_.find(old, Level::punctuation) : placed.error().matches;
  if (matches.size() < 2) return placed;
  std::vector<size_t> named = anchors_.under_heading(hunk.heading, std::move(matches), old.size());
  if (!placed) {
    if (named.size() != 1) return placed;
    Placement placement{named.front(), {"that is the only match under the heading after its line numbers"}};
    if (!matcher_.matches_at(old, Level::exact, placement.start))
      placement.notes.emplace_back("it matched loosely");
    return placement;
  }
  if (named.empty() || std::ranges::binary_search(named, placed->start)) return placed;
  named.insert(std::ranges::lower_bound(named, placed->start), placed->start);
  return ambiguous(std::move(named));
}

/// A hunk that only adds lines may fit again after it has been applied.
bool Placer::repeats_its_lines(const Hunk& hunk, size_t start) const {
  // A brace or a blank line stands beside its twin all the time.
  constexpr size_t shortest = 8;
  size_t added = 0;
  for (const HunkLine& line : hunk.lines) {
    if (line.kind == '-') return false;
    if (line.kind == '+') added += trim(line.text).size();
  }
  if (added < shortest) return false;
  const std::vector<std::string_view> result = hunk.new_lines();
  const size_t leading = std::ranges::find(hunk.lines, ' ', &HunkLine::kind) - hunk.lines.begin();
  return matcher_.matches_at(result, Level::exact, start) ||
         (leading <= start && matcher_.matches_at(result, Level::exact, start - leading));
}

}  // namespace cordon::patch
