#include "patch/placement.h"

#include <algorithm>

#include "base/text.h"

namespace cordon::patch {
namespace {

std::unexpected<Miss> ambiguous(std::vector<size_t> matches) {
  return std::unexpected(Miss{.kind = Miss::Kind::ambiguous, .matches = std::move(matches)});
}

Placed note_level(Placed placed, Level level) {
  constexpr std::array<std::string_view, ladder.size()> notes{
      "", "it matched only without trailing space",
      "it matched only without indentation, and its new lines are indented as the patch has them",
      "it matched only with Unicode punctuation folded and without indentation"};
  if (placed && level != Level::exact) placed->notes.emplace_back(notes.at(static_cast<size_t>(level)));
  return placed;
}

size_t indentation_of(std::string_view line) {
  return line.find_first_not_of(" \t");
}

}  // namespace

Placed Placer::place(const Hunk& hunk) {
  const std::vector<std::string_view> old = hunk.old_lines();
  const std::vector<size_t> anchors = TRY(find_anchors(hunk));
  Placement placement = TRY(old.empty() ? place_insertion(hunk, anchors) : place_context(hunk, old, anchors));
  in_order_ &= placement.start + old.size() >= cursor_;
  cursor_ = placement.start;
  if (hunk.stated_start) drift_ = static_cast<ptrdiff_t>(placement.start - *hunk.stated_start);
  return placement;
}

Placed Placer::place_insertion(const Hunk& hunk, const std::vector<size_t>& anchors) {
  if (hunk.at_end) return Placement{lines_.size()};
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
  const bool marks_last_line = hunk.old_unterminated || hunk.new_unterminated;
  if (hunk.at_end || marks_last_line) {
    if (Placed placed = place_at_end(old, anchors.empty() ? 0 : anchors.front())) return placed;
  }
  Placement placement = TRY(anchors.empty() ? place_anywhere(hunk, old) : place_after(anchors, old));
  // A needless marker is harmless, unless the hunk means to add to the end.
  if (marks_last_line || (hunk.at_end && hunk.lines.back().kind == '+')) {
    return std::unexpected(Miss{.kind = Miss::Kind::not_at_end, .matches = {placement.start}});
  }
  if (hunk.at_end) placement.notes.emplace_back("it is not at the end of the file");
  return placement;
}

Placed Placer::place_at_end(Pattern old, size_t from) {
  size_t text_end = lines_.size();
  while (text_end > 0 && trim(lines_[text_end - 1]).empty() && !matcher_.exhausted()) {
    --text_end;
    matcher_.charge(1);
  }
  for (const Level level : ladder) {
    for (const size_t end : {lines_.size(), text_end}) {
      if (end < from + old.size() || !matcher_.matches_at(old, level, end - old.size())) continue;
      return note_level(Placement{end - old.size()}, level);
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
    if (!matches.empty()) return note_level(choose(hunk, std::move(matches), old.size()), level);
  }
  return std::unexpected(Miss{});
}

Placed Placer::place_after(const std::vector<size_t>& anchors, Pattern old) {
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
    const size_t end = block_end(anchor, placement.start + 1);
    if (end > placement.start) return placement;
    // A stricter match in the next function must not win over a looser one in the function that was named.
    const std::vector<size_t> loose = matcher_.find(old, Level::punctuation, anchor, 1);
    if (!loose.empty() && loose.front() < end) return ambiguous({loose.front(), placement.start});
    placement.notes.push_back(
        fmt::format("that is past the block which its anchor opens at line {}", anchor + 1));
    return placement;
  }
  return std::unexpected(Miss{.from = anchors.front()});
}

Placed Placer::choose(const Hunk& hunk, std::vector<size_t> matches, size_t length) const {
  if (matches.size() == 1 || !hunk.stated_start) return choose_by_order(std::move(matches), length);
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

/// Each line that the hunk's last anchor may mean.
std::expected<std::vector<size_t>, Miss> Placer::find_anchors(const Hunk& hunk) {
  std::vector<size_t> places;
  for (size_t i = 0; i < hunk.anchors.size(); ++i) {
    const size_t from = places.empty() ? 0 : places.front() + 1;
    std::vector<size_t> found = find_anchor(hunk.anchors[i], from, i > 0);
    if (found.empty()) return std::unexpected(Miss{.kind = Miss::Kind::no_anchor, .anchor = i, .from = from});
    std::vector<size_t> inner;
    for (const size_t outer : places) {
      const auto next = std::ranges::upper_bound(found, outer);
      if (next != found.end() && (inner.empty() || inner.back() != *next)) inner.push_back(*next);
    }
    places = i == 0 ? std::move(found) : std::move(inner);
  }
  return places;
}

std::vector<size_t> Placer::find_anchor(std::string_view text, size_t from, bool nested) {
  // A nested anchor often lacks its indentation, and must not skip to an unindented twin further on.
  for (const Level level : std::span(ladder).last(nested ? 1 : ladder.size())) {
    std::vector<size_t> found = matcher_.find(Pattern(&text, 1), level, from);
    if (!found.empty()) return found;
  }
  std::vector<size_t> found = matcher_.find_part(trim(text));
  std::erase_if(found, [&](size_t line) { return line < from; });
  return found;
}

/// The first line past what is indented under `anchor`, or `limit` if that comes first or nothing is.
size_t Placer::block_end(size_t anchor, size_t limit) {
  const size_t depth = indentation_of(lines_[anchor]);
  bool opened = false;
  for (size_t line = anchor + 1; line < limit; ++line) {
    matcher_.charge(1);
    const std::string_view text = trim(lines_[line]);
    if (text.empty()) continue;
    if (indentation_of(lines_[line]) > depth) {
      opened = true;
    } else if (!std::string_view("{})]#").contains(text.front())) {
      return opened ? line : limit;
    }
  }
  return limit;
}

}  // namespace cordon::patch
