#include "patch/match/placement.h"

#include <algorithm>

#include "base/text.h"

namespace cordon::patch {
namespace {

Placed note_level(Placed placed, Level level) {
  constexpr std::array<std::string_view, ladder.size()> notes{
      "", "it matched only without trailing space",
      "it matched only without indentation, and its new lines are indented as the patch has them",
      "it matched only with Unicode punctuation folded and without indentation"};
  if (placed && level != Level::exact) placed->notes.emplace_back(notes.at(static_cast<size_t>(level)));
  return placed;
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
  for (const Level level : ladder) {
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
  for (const Level level : ladder) {
    std::vector<size_t> matches = matcher_.find(old, level);
    if (matches.empty()) continue;
    Placement placement = TRY(note_level(choose(hunk, std::move(matches), old.size()), level));
    return check_stated_line(std::move(placement), hunk, old);
  }
  return std::unexpected(Miss{});
}

Placed Placer::place_after(const Hunk& hunk, Pattern old, const std::vector<size_t>& anchors) {
  for (const Level level : ladder) {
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

}  // namespace cordon::patch
