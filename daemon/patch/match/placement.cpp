#include "patch/match/placement.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "patch/match/indentation.h"

namespace cordon::patch {
namespace {

Placed note_level(Placed placed, Level level) {
  constexpr std::array<std::string_view, all_levels.size()> notes{
      "", "it matched only without trailing space", "it matched only without indentation",
      "it matched only with Unicode punctuation and accents folded"};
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
  if (const auto done = find_result_around(hunk, placement.start, old.size()))
    return std::unexpected(Miss{.kind = Miss::Kind::repeated, .applied_at = done});
  if (is_indented_otherwise(hunk, lines_, placement.start)) {
    auto shifted = shift_new_lines(hunk, lines_, placement.start);
    if (!shifted) return std::unexpected(Miss{.kind = Miss::Kind::indentation, .matches = {placement.start}});
    placement.shifted = std::move(*shifted);
    if (!placement.shifted.empty()) placement.notes.emplace_back("its new lines were indented to fit");
  }
  in_order_ &= placement.start + old.size() >= cursor_;
  cursor_ = placement.start;
  if (hunk.stated_start) drift_ = static_cast<ptrdiff_t>(placement.start - *hunk.stated_start);
  return placement;
}

Placed Placer::place_insertion(const Hunk& hunk, const std::vector<size_t>& anchors) {
  if (hunk.at_end) {
    if (anchors.empty() || anchors.back() + 1 == lines_.size()) return Placement{lines_.size()};
    if (anchors_.reach(anchors.back()).value_or(lines_.size()) < lines_.size())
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
    Placed placed = place_at_end(old, anchors);
    if (missed(placed) && ends_blank) placed = place_at_end(shorter, anchors);
    if (!missed(placed)) return placed;
  }
  Placed placed =
      anchors.empty() ? check_heading(place_anywhere(hunk, old), hunk, old) : place_after(hunk, old, anchors);
  if (missed(placed) && ends_blank) {
    if (Placed last = place_at_end(shorter, anchors)) return last;
  }
  if (!placed) return placed;
  // A needless marker is harmless, unless the hunk means to add to the end.
  if (marks_last_line || (hunk.at_end && hunk.lines.back().kind == '+')) {
    return std::unexpected(Miss{.kind = Miss::Kind::not_at_end, .matches = {placed->start}});
  }
  if (hunk.at_end) placed->notes.emplace_back("it is not at the end of the file");
  return placed;
}

Placed Placer::place_at_end(Pattern old, const std::vector<size_t>& anchors) {
  const size_t from = anchors.empty() ? 0 : anchors.front();
  size_t text_end = lines_.size();
  while (text_end > 0 && trim(lines_[text_end - 1]).empty() && !matcher_.exhausted()) {
    --text_end;
    matcher_.charge(1);
  }
  for (const Level level : all_levels) {
    for (const size_t end : {lines_.size(), text_end}) {
      if (end < from + old.size() || !matcher_.matches_at(old, level, end - old.size())) continue;
      const size_t start = end - old.size();
      const auto after = std::ranges::upper_bound(anchors, start);
      if (anchors.empty() || start <= anchors_.reach(*std::prev(after)).value_or(start))
        return note_level(Placement{start}, level);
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

/// Under an anchor that opens a block, the hunk must fit one place in that block. Under any other it takes
/// the first place from there on, unless it has only blank lines and brackets to go by.
Placed Placer::place_after(const Hunk& hunk, Pattern old, const std::vector<size_t>& anchors) {
  // Further from the anchor, the same lines are as likely to be a neighbour's.
  constexpr size_t near = 3;
  const bool has_words = std::ranges::any_of(old, count_letters);
  std::vector<std::optional<size_t>> reaches;
  reaches.reserve(anchors.size());
  for (const size_t anchor : anchors) reaches.push_back(anchors_.reach(anchor));
  const auto result_is_before = [&](size_t anchor, size_t start) -> std::optional<size_t> {
    const std::vector<std::string_view> result = hunk.new_lines();
    if (std::ranges::count(hunk.lines, '+', &HunkLine::kind) == 0) return std::nullopt;
    const std::vector<size_t> done = matcher_.find(result, Level::trailing_space, anchor, 1);
    if (done.empty() || done.front() > anchor + near || done.front() + result.size() > start)
      return std::nullopt;
    return done.front();
  };

  for (const Level level : all_levels) {
    std::set<size_t> matches;
    for (size_t i = 0; i < anchors.size(); ++i) {
      for (size_t from = anchors[i];;) {
        const std::vector<size_t> next = matcher_.find(old, level, from, 1);
        matcher_.charge(old.size());
        if (next.empty() || next.front() > reaches[i].value_or(next.front())) break;
        // One that starts with the next block's first line is the last resort.
        if (next.front() == reaches[i] && from > anchors[i]) break;
        if (const auto done = reaches[i] ? std::nullopt : result_is_before(anchors[i], next.front()))
          return applied_or_elsewhere(*done, next.front());
        matches.insert(next.front());
        if (!reaches[i] && (has_words || next.front() <= anchors[i] + near || from > anchors[i])) break;
        from = next.front() + 1;
      }
    }
    if (!matches.empty())
      return note_level(choose(hunk, {matches.begin(), matches.end()}, old.size()), level);
  }
  return std::unexpected(
      Miss{.from = anchors.front(), .until = anchors.size() == 1 ? reaches[0] : std::nullopt});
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

Placed Placer::check_stated_line(Placement placement, const Hunk& hunk, Pattern old) const {
  if (!hunk.stated_start) return placement;
  const size_t stated = *hunk.stated_start + drift_;
  if (placement.start == stated) return placement;
  const std::vector<std::string_view> result = hunk.new_lines();
  const bool apart = placement.start + old.size() <= stated || stated + result.size() <= placement.start;
  if (apart && !result.empty() && matcher_.matches_at(result, Level::exact, stated))
    return applied_or_elsewhere(stated, placement.start);
  // It also fits its own line, only less exactly.
  if (matcher_.matches_at(old, Level::punctuation, stated))
    return ambiguous({std::min(stated, placement.start), std::max(stated, placement.start)});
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
  if (matches.size() < 2) return placed ? check_under_heading(std::move(*placed), hunk, old) : placed;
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

/// For a hunk that fits one place only. If that is neither at its line nor in the block that its heading
/// opens, the sender meant something else.
Placed Placer::check_under_heading(Placement placement, const Hunk& hunk, Pattern old) {
  if (hunk.stated_start && *hunk.stated_start > 0 && placement.start == *hunk.stated_start + drift_)
    return placement;
  const std::vector<size_t> places = anchors_.find_heading(hunk.heading);
  if (places.size() != 1 || !anchors_.under_heading(hunk.heading, {placement.start}, old.size()).empty())
    return placement;
  const std::optional<size_t> reach = anchors_.reach(places.front());
  if (!reach) return placement;
  return std::unexpected(Miss{.from = places.front(), .until = reach});
}

/// A hunk whose new lines hold all its old ones fits again after it has been applied. This finds its result
/// around the `length` old lines at `start`.
std::optional<size_t> Placer::find_result_around(const Hunk& hunk, size_t start, size_t length) {
  const std::vector<std::string_view> result = hunk.new_lines();
  // A blank line or a bracket may well be wanted twice.
  const auto adds_words = [](const HunkLine& line) {
    return line.kind == '+' && count_letters(line.text) > 0;
  };
  if (result.size() <= length || std::ranges::none_of(hunk.lines, adds_words)) return std::nullopt;
  const size_t added = result.size() - length;
  const Level level = is_indented_otherwise(hunk, lines_, start) ? Level::indentation : Level::trailing_space;
  // With no old lines, an insertion was made before what is now the end, or else at `start`.
  const size_t least = length == 0 && start == lines_.size() && !hunk.stated_start ? added : 0;
  // A hunk at its very line would have left its result there too.
  const size_t most = length == 0 || hunk.stated_start == start ? least : added;
  for (size_t lead = least; lead <= std::min(most, start); ++lead) {
    matcher_.charge(1);
    if (matcher_.matches_at(result, level, start - lead)) return start - lead;
  }
  return std::nullopt;
}

}  // namespace cordon::patch
