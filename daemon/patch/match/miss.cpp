#include "patch/match/miss.h"

#include <algorithm>

#include "base/text.h"

namespace cordon::patch {
namespace {

constexpr size_t most_listed = 20;
constexpr size_t most_quoted = 4;
constexpr size_t longest_quote = 30;
constexpr size_t quote_margin = 2;

Excerpt quote_lines(const history::Lines& lines, size_t start, size_t count) {
  constexpr size_t longest_line = 400;
  const size_t first = start - std::min(start, quote_margin);
  const size_t end = std::min(lines.size(), start + std::min(count, longest_quote) + quote_margin);
  Excerpt quote{.start_line = first + 1};
  for (size_t line = first; line < end; ++line) {
    quote.lines.emplace_back(utf8_prefix(lines[line], longest_line));
    if (lines[line].size() > longest_line) quote.lines.back() += "...";
  }
  return quote;
}

/// Where the hunk's result already stands. A few short lines would be found anywhere, so they do not count.
std::optional<size_t> find_result(const Hunk& hunk, size_t from, Matcher& matcher) {
  const std::vector<std::string_view> result = hunk.new_lines();
  size_t length = 0;
  for (const std::string_view line : result) length += trim(line).size();
  if (length < 3) return std::nullopt;
  const std::vector<size_t> found = matcher.find(result, Level::indentation, from, 1);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

/// A miscopied "-" line also leaves the result standing, if the result is only the context on one side of it,
/// or lines that the file has in another place.
bool result_proves_little(const Hunk& hunk, size_t start, size_t from, bool is_in_its_block,
                          Matcher& matcher) {
  const auto has = [&](char kind) { return std::ranges::count(hunk.lines, kind, &HunkLine::kind) > 0; };
  if (!has('+')) return hunk.lines.front().kind == '-' || hunk.lines.back().kind == '-';
  if (has(' ') || is_in_its_block) return false;
  const std::vector<std::string_view> old = hunk.old_lines();
  const std::optional<size_t> nearest = matcher.find_nearest(old, from);
  return nearest && (*nearest + old.size() <= start || start + hunk.new_lines().size() <= *nearest);
}

void explain_no_match(const Miss& miss, const Hunk& hunk, Matcher& matcher, bool detailed, Problem& problem) {
  const std::vector<std::string_view> old = hunk.old_lines();
  const bool anchored = !hunk.anchors.empty() || miss.until;
  problem.error.message = "its context and \"-\" lines are not " +
                          (miss.until ? fmt::format("in the block that its anchor opens, lines {} to {}.",
                                                    miss.from + 1, *miss.until)
                           : anchored ? fmt::format("found after its anchor at line {}.", miss.from + 1)
                                      : "in the file.");
  problem.retry_hint = "Copy those lines from the file as it is now, in order and leaving none out.";
  if (const auto start = find_result(hunk, miss.from, matcher);
      start && start <= miss.until.value_or(*start)) {
    if (detailed && result_proves_little(hunk, *start, miss.from, miss.until.has_value(), matcher)) {
      show_nearest(old, miss.from, matcher, problem);
      problem.error.message +=
          fmt::format(" The change may be there already, at line {}, or a line miscopied.", *start + 1);
      return;
    }
    problem.already_applied = true;
    problem.error.message += fmt::format(" The change seems to be there already, at line {}.", *start + 1);
    problem.retry_hint = "If it is, leave this hunk out.";
    if (detailed) problem.nearest = quote_lines(matcher.lines(), *start, hunk.new_lines().size());
    return;
  }
  if (const auto earlier = matcher.find(old, Level::punctuation); anchored && !earlier.empty()) {
    problem.error.message +=
        fmt::format(" They match only {} it, at {}.", miss.until ? "outside" : "before",
                    list_matches(earlier, old.size(), matcher.lines(), detailed, problem));
    problem.retry_hint =
        "If you mean that place, name a line above it after @@. Otherwise copy the lines that "
        "follow the anchor.";
    if (detailed) problem.nearest = quote_lines(matcher.lines(), miss.from, old.size() + 3);
    return;
  }
  if (detailed) show_nearest(old, miss.from, matcher, problem);
}

}  // namespace

std::string list_matches(const std::vector<size_t>& matches, size_t length, const history::Lines& lines,
                         bool detailed, Problem& problem) {
  std::vector<std::string> numbers;
  for (const size_t start : std::span(matches).first(std::min(matches.size(), most_listed))) {
    problem.candidate_lines.push_back(start + 1);
    numbers.push_back(std::to_string(start + 1));
    if (detailed && problem.candidates.size() < most_quoted) {
      problem.candidates.push_back(quote_lines(lines, start, std::min<size_t>(length, 5)));
    }
  }
  if (matches.size() > most_listed)
    numbers.push_back(fmt::format("and {} more", matches.size() - most_listed));
  return (matches.size() == 1 ? "line " : "lines ") + join(numbers, ", ");
}

void show_nearest(Pattern pattern, size_t from, Matcher& matcher, Problem& problem) {
  const std::optional<size_t> start = matcher.find_nearest(pattern, from);
  if (!start) return;
  const history::Lines& lines = matcher.lines();
  size_t same = 0;
  while (same < pattern.size() &&
         matcher.matches_at(pattern.subspan(same, 1), Level::punctuation, *start + same)) {
    ++same;
  }
  const size_t skipped = same < longest_quote ? 0 : same - longest_quote / 2;
  problem.nearest = quote_lines(lines, *start + skipped, pattern.size() - skipped);
  if (same == pattern.size()) return;
  const size_t line = *start + same;
  problem.error.message +=
      fmt::format(" Where the patch has \"{}\", {}.", excerpt(pattern[same]),
                  line < lines.size() ? fmt::format("line {} is \"{}\"", line + 1, excerpt(lines[line]))
                                      : "the file ends");
}

Problem explain_miss(const Miss& miss, const Hunk& hunk, Matcher& matcher, bool detailed) {
  Problem problem{.error = {Code::patch_context_not_found}};
  const auto matches = [&] {
    return list_matches(miss.matches, hunk.old_lines().size(), matcher.lines(), detailed, problem);
  };
  switch (miss.kind) {
    case Miss::Kind::no_match:
      explain_no_match(miss, hunk, matcher, detailed, problem);
      break;
    case Miss::Kind::no_anchor:
      if (!miss.matches.empty()) {
        problem.error.message =
            fmt::format("its anchor \"{}\" is not in the block that line {} opens, only at {}.",
                        excerpt(hunk.anchors[miss.anchor]), miss.from, matches());
        problem.retry_hint =
            "Name the block that it is in after the first @@, or another line after the second.";
        if (detailed) problem.nearest = quote_lines(matcher.lines(), miss.from - 1, longest_quote / 2);
        break;
      }
      problem.error.message =
          fmt::format("its anchor \"{}\" is not in the file{}.", excerpt(hunk.anchors[miss.anchor]),
                      miss.from > 0 ? fmt::format(" after line {}", miss.from) : "");
      problem.retry_hint = "After @@ copy a line of the file that comes before the change, or leave @@ bare.";
      if (detailed)
        show_nearest(std::span(hunk.anchors).subspan(miss.anchor, 1), miss.from, matcher, problem);
      break;
    case Miss::Kind::not_at_end:
      problem.error.message = fmt::format("it is marked as the end of the file, but matches at {} of {}.",
                                          matches(), matcher.lines().size());
      problem.retry_hint = "Leave the marker out, or give the file's last lines as context.";
      break;
    case Miss::Kind::past_end:
      problem.error.message = fmt::format("it inserts after line {}, but the file has {} lines.",
                                          hunk.stated_start.value_or(0), matcher.lines().size());
      problem.retry_hint = "Give it some lines of context.";
      break;
    case Miss::Kind::repeated:
      problem.already_applied = true;
      problem.error.message = fmt::format(
          "the change is there already, at line {}, and applying it again would repeat its lines.",
          *miss.applied_at + 1);
      problem.retry_hint =
          "Leave this hunk out. If you do want the lines twice, give the first copy and the line after it as "
          "context.";
      if (detailed) problem.nearest = quote_lines(matcher.lines(), *miss.applied_at, hunk.new_lines().size());
      break;
    case Miss::Kind::indentation:
      problem.error.message = fmt::format(
          "it fits {} only if indentation is ignored, and that does not show how to indent its new lines.",
          list_matches(miss.matches, 0, matcher.lines(), false, problem));
      problem.retry_hint =
          "Indent every line of the hunk as the file has it, after the leading space, - or +.";
      if (detailed)
        problem.nearest = quote_lines(matcher.lines(), miss.matches.front(), hunk.old_lines().size());
      break;
    case Miss::Kind::ambiguous:
      problem.error = {Code::patch_context_ambiguous,
                       fmt::format("it fits {} places: {}.", miss.matches.size(), matches())};
      problem.match_count = miss.matches.size();
      problem.retry_hint =
          "Add context that only one place has, or put \"@@ \" and a unique line from above it "
          "(such as its function or class) before the hunk.";
      if (!miss.applied_at) break;
      problem.already_applied = true;
      problem.error.message = fmt::format(
          "it matches only at line {}, away from where it points. The change seems to be there already, at "
          "line {}.",
          miss.matches.front() + 1, *miss.applied_at + 1);
      problem.retry_hint =
          "If it is, leave this hunk out. If you mean the other place, name a line above that one after @@.";
      if (detailed) problem.nearest = quote_lines(matcher.lines(), *miss.applied_at, hunk.new_lines().size());
      break;
  }
  return problem;
}

}  // namespace cordon::patch
