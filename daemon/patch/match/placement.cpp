#include "patch/match/placement.h"

#include <algorithm>

#include "base/text.h"

namespace cordon::patch {
namespace {

Placed note_level(Placed placed, Level level) {
  constexpr std::array<std::string_view, all_levels.size()> notes{
      "", "it matched only without trailing space",
      "it matched only without indentation, and its new lines are indented as the patch has them",
      "it matched only with Unicode punctuation folded and without indentation"};
  if (placed && level != Level::exact) placed->notes.emplace_back(notes.at(static_cast<size_t>(level)));
  return placed;
}

std::unexpected<Miss> applied_or_elsewhere(size_t applied_at, size_t elsewhere) {
  return std::unexpected(
      Miss{.kind = Miss::Kind::ambiguous, .matches = {elsewhere}, .applied_at = applied_at});
}

}  // namespace

Placed Placer::place(const Hunk& hunk) {
  const std::vector<std::string_view> old = hunk.old_lines();
  auto found = anchors_.find(hunk);
  const bool is_remark = !found && hunk.anchors_may_be_remarks && !old.empty() && found.error().anchor == 0;
  const std::vector<size_t> anchors = is_remark ? std::vector<size_t>() : TRY(std::move(found));
  Placement placement = TRY(old.empty() ? place_insertion(hunk, anchors) : place_context(hunk, old, anchors));
  if (is_remark) placement.notes.emplace_back("the text after its @@ is not in the file");
  if (repeats_its_lines(hunk, placement.start))
    placement.notes.emplace_back("the lines that it adds were there already, and now stand twice");
  in_order_ &= placement.start + old.size() >= cursor_;
  cursor_ = placement.start;
  if (hunk.stated_start) drift_ = static_cast<ptrdiff_t>(placement.start - *hunk.stated_start);
  return placement;
}

Placed Placer::place_insertion(const Hunk& hunk, const std::vector<size_t>& anchors) {
  if (hunk.at_end) {
    if (anchors.empty() || anchors.back() + 1 == lines_.size()) return Placement{lines_.size()};
    if (anchors_.block_end(anchors.back(), lines_.size()) < lines_.size())
      return ambiguous({anchors.back() + 1, lines_.size()});
    return Placement{lines_.size(),
                     {"that is the end of the file, as marked, and not the line after its anchor"}};
  }
  if (!anchors.empty()) {
    Placement placement = TRY(choose(hunk, anchors, 1));
    ++placement.start;
    return placement;
  }
  const size_t start = hunk.stated_start ? *hunk.stated_start + drift_ : lines_.size();
  if (start > lines_.size()) return std::unexpected(Miss{Miss::Kind::past_end});
  return Placement{start};
}

Placed Placer::place_context(const Hunk& hunk, Pattern old, const std::vector<size_t>& anchors) {
  const auto missed = [](const Placed& placed) {
    return !placed && placed.error().kind == Miss::Kind::no_match;
  };
  // A model often takes the final newline for an empty last line.
  const bool ends_blank = old.size() > 1 && hunk.lines.back().kind == ' ' && old.back().empty();
  const Pattern shorter = old.first(old.size() - (ends_blank ? 1 : 0));
  const bool marks_last_line = hunk.old_unterminated || hunk.new_unterminated;
  if (hunk.at_end || marks_last_line) {
    Placed placed = place_at_end(hunk, old, anchors);
    if (missed(placed) && ends_blank) placed = place_at_end(hunk, shorter, anchors);
    if (!missed(placed)) return placed;
  }
  Placed placed =
      anchors.empty() ? check_heading(place_anywhere(hunk, old), hunk, old) : place_after(hunk, old, anchors);
  if (missed(placed) && ends_blank) {
    if (Placed last = place_at_end(hunk, shorter, anchors)) return last;
  }
  if (!placed) return placed;
  // A needless marker is harmless, unless the hunk means to add to the end.
  if (marks_last_line || (hunk.at_end && hunk.lines.back().kind == '+')) {
    return std::unexpected(Miss{.kind = Miss::Kind::not_at_end, .matches = {placed->start}});
  }
  if (hunk.at_end) placed->notes.emplace_back("it is not at the end of the file");
  return placed;
}

Placed Placer::place_at_end(const Hunk& hunk, Pattern old, const std::vector<size_t>& anchors) {
  const size_t from = anchors.empty() ? 0 : anchors.front();
  size_t text_end = lines_.size();
  while (text_end > 0 && trim(lines_[text_end - 1]).empty() && !matcher_.exhausted()) {
    --text_end;
    matcher_.charge(1);
  }
  for (const Level level : all_levels) {
    for (const size_t end : {lines_.size(), text_end}) {
      if (end < from + old.size() || !matcher_.matches_at(old, level, end - old.size())) continue;
      return note_level(check_block(Placement{end - old.size()}, hunk, old, anchors), level);
    }
  }
  return std::unexpected(Miss{});
}

Placed Placer::place_anywhere(const Hunk& hunk, Pattern old) {
  if (hunk.stated_start) {
    const size_t stated = *hunk.stated_start;
    const size_t drifted = stated + drift_;
    const bool at_stated = matcher_.matches_at(old, Level::exact, stated);
    const bool at_drifted = drifted != stated && matcher_.matches_at(old, Level::exact, drifted);
    if (at_stated && at_drifted) return ambiguous({std::min(stated, drifted), std::max(stated, drifted)});
    if (at_stated || at_drifted) return Placement{at_stated ? stated : drifted};
  }
  for (const Level level : all_levels) {
    std::vector<size_t> matches = matcher_.find(old, level);
    if (matches.empty()) continue;
    Placement placement = TRY(note_level(choose(hunk, std::move(matches), old.size()), level));
    return check_stated_line(std::move(placement), hunk, old);
  }
  return std::unexpected(Miss{});
}

Placed Placer::place_after(const Hunk& hunk, Pattern old, const std::vector<size_t>& anchors) {
  for (const Level level : all_levels) {
    std::vector<size_t> matches;
    for (const size_t anchor : anchors) {
      if (!matches.empty() && anchor <= matches.back()) continue;
      const std::vector<size_t> first = matcher_.find(old, level, anchor, 1);
      if (first.empty()) break;
      matches.push_back(first.front());
      matcher_.charge(old.size());
    }
    if (matches.empty()) continue;

    Placement placement = TRY(note_level(choose_by_order(std::move(matches), old.size()), level));
    const size_t anchor = *std::prev(std::ranges::upper_bound(anchors, placement.start));
    const std::vector<size_t> next = matcher_.find(old, level, placement.start + 1, 1);
    if (!next.empty() && anchors_.encloses(anchor, next.front())) {
      placement.notes.push_back(
          fmt::format("that is the first match after its anchor, and the same block has another at line {}",
                      next.front() + 1));
    }
    return check_block(std::move(placement), hunk, old, anchors);
  }
  return std::unexpected(Miss{.from = anchors.front()});
}

Placed Placer::choose(const Hunk& hunk, std::vector<size_t> matches, size_t length) const {
  // "@@ -1" is what a model writes when it does not know the line.
  const bool numbered = hunk.stated_start && (*hunk.stated_start > 0 || matches.front() == 0);
  if (matches.size() == 1 || !numbered) return choose_by_order(std::move(matches), length);
  const auto distance = [&](size_t start) {
    return std::abs(static_cast<ptrdiff_t>(start - *hunk.stated_start) - drift_);
  };
  std::array<size_t, 2> nearest{};
  std::ranges::partial_sort_copy(matches, nearest, {}, distance, distance);
  // A line number that falls somewhere between two matches is no evidence for either.
  if (3 * distance(nearest[0]) > distance(nearest[1])) return ambiguous(std::move(matches));
  if (distance(nearest[0]) == 0) return Placement{nearest[0]};
  return Placement{nearest[0],
                   {fmt::format("that is the nearest of {} matches to its line number", matches.size())}};
}

Placed Placer::choose_by_order(std::vector<size_t> matches, size_t length) const {
  if (matches.size() == 1) return Placement{matches.front()};
  // Hunks may share context, so only a match that ends before the previous hunk is ruled out.
  const auto first_later = std::ranges::lower_bound(matches, cursor_ - std::min(cursor_, length));
  if (!in_order_ || matches.end() - first_later != 1) {
    return ambiguous(std::move(matches));
  }
  return Placement{
      matches.back(),
      {fmt::format("that is the only one of {} matches after the previous hunk", matches.size())}};
}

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
