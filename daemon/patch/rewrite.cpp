#include "patch/rewrite.h"

#include <algorithm>
#include <deque>
#include <tuple>

#include "base/encoding.h"
#include "base/text.h"
#include "patch/match/miss.h"
#include "patch/match/placement.h"

namespace cordon::patch {
namespace {

constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

/// One run of "-" and "+" lines, at its place in the file.
struct Splice {
  size_t start = 0;
  size_t removed = 0;
  std::vector<std::string_view> added;
  size_t hunk = 0;
};

void add_splices(const Hunk& hunk, size_t index, size_t start, std::vector<Splice>& splices) {
  bool in_run = false;
  for (const HunkLine& line : hunk.lines) {
    if (line.kind != ' ' && !in_run) splices.push_back({.start = start, .hunk = index});
    in_run = line.kind != ' ';
    if (line.kind == '+') splices.back().added.push_back(line.text);
    if (line.kind == '-') ++splices.back().removed;
    if (line.kind != '+') ++start;
  }
}

void sort_splices(std::vector<Splice>& splices) {
  std::ranges::sort(splices, {}, [](const Splice& s) { return std::tuple(s.start, s.removed > 0, s.hunk); });
}

Problem about_hunk(Problem problem, const std::string& path, std::span<const Hunk> hunks, size_t index) {
  problem.path = path;
  problem.hunk_index = index;
  problem.patch_line = hunks[index].patch_line;
  return problem;
}

/// Hunks may share context, but not a line that one removes or a point at which one inserts.
std::vector<Problem> find_overlaps(std::span<const Splice> sorted, std::span<const Hunk> hunks,
                                   const std::string& path) {
  std::vector<Problem> problems;
  const Splice* furthest = nullptr;
  for (const Splice& splice : sorted) {
    const size_t covered = furthest != nullptr ? furthest->start + furthest->removed : 0;
    const bool same_point = furthest != nullptr && furthest->start == splice.start && splice.removed == 0 &&
                            (!hunks[splice.hunk].old_lines().empty() || furthest->added == splice.added);
    if (furthest != nullptr && (splice.start < covered || same_point) && problems.size() < max_problems) {
      const auto [first, second] = std::minmax(furthest->hunk, splice.hunk);
      Problem problem{.error = {Code::patch_hunks_overlap, fmt::format("it and hunk {} both change line {}.",
                                                                       first + 1, splice.start + 1)},
                      .retry_hint = "Merge the two into one hunk, or give each context that sets it apart.",
                      .match_count = 1,
                      .candidate_lines = {splice.start + 1}};
      problems.push_back(about_hunk(std::move(problem), path, hunks, second));
    }
    if (splice.start + splice.removed >= covered) furthest = &splice;
  }
  return problems;
}

bool wants_final_newline(const history::Lines& lines, std::span<const Hunk> hunks) {
  for (const Hunk& hunk : hunks) {
    if (hunk.old_unterminated != hunk.new_unterminated) return hunk.old_unterminated;
  }
  return lines.terminated();
}

Rewritten assemble(const history::Lines& lines, std::span<const Splice> sorted, bool final_newline) {
  Rewritten result;
  result.bytes.reserve(lines.bytes(0, lines.size()).size() + 4096);
  size_t copied = 0;
  size_t written = 0;
  // Every line is written with an ending, and the last one is taken off again where the file wants none.
  std::string_view ending;
  const auto copy_until = [&](size_t end) {
    if (end == copied) return;
    result.bytes += lines.bytes(copied, end);
    ending = lines.ending_near(end - 1);
    if (lines.ending(end - 1).empty()) result.bytes += ending;
    written += end - copied;
  };
  for (const Splice& splice : sorted) {
    copy_until(splice.start);
    result.ranges.push_back({splice.start, splice.removed, written, splice.added.size()});
    copied = splice.start + splice.removed;
    for (size_t i = 0; i < splice.added.size(); ++i, ++written) {
      // That of the line which it replaces, or else of the line above.
      ending = lines.ending_near(std::min(splice.start + i, std::max<size_t>(copied, 1) - 1));
      result.bytes.append(splice.added[i]).append(ending);
    }
  }
  copy_until(lines.size());
  if (!final_newline) result.bytes.resize(result.bytes.size() - ending.size());
  return result;
}

/// Whether a diff speaks of the file's bytes rather than its text, as one that changes line endings does.
bool describes_bytes(std::string_view bytes, std::span<const Hunk> hunks) {
  bool marks = false;
  bool adds_ascii = true;
  bool finds_ascii = true;
  for (const Hunk& hunk : hunks) {
    for (const HunkLine& line : hunk.lines) {
      if (line.text.contains('\0') || !is_utf8(line.text)) return true;
      marks |= line.text.contains('\r') || line.text.starts_with(utf8_mark);
      const bool plain = std::ranges::all_of(line.text, [](char byte) { return (byte & 0x80) == 0; });
      (line.kind == '+' ? adds_ascii : finds_ascii) &= plain;
    }
  }
  if (is_utf16(announced_encoding(bytes))) return false;
  if (marks && adds_ascii) return true;
  // UTF-8 goes into a legacy file unconverted only beside lines that are UTF-8 already.
  return is_utf8(bytes) ? marks : !finds_ascii;
}

/// Applies a diff byte for byte, if each hunk is exactly where it says.
std::optional<Rewritten> rewrite_bytes(std::string_view bytes, std::span<const Hunk> hunks) {
  const history::Lines lines(bytes, history::Lines::Endings::lf_only);
  const Matcher matcher(lines, hunks);
  std::vector<Splice> splices;
  for (size_t i = 0; i < hunks.size(); ++i) {
    const std::optional<size_t> start = hunks[i].stated_start;
    const std::vector<std::string_view> old = hunks[i].old_lines();
    if (!start || !matcher.matches_at(old, Level::exact, *start)) return std::nullopt;
    const bool marks_last_line = hunks[i].old_unterminated || hunks[i].new_unterminated;
    if (marks_last_line && *start + old.size() != lines.size()) return std::nullopt;
    add_splices(hunks[i], i, *start, splices);
  }
  sort_splices(splices);
  if (!find_overlaps(splices, hunks, "").empty()) return std::nullopt;
  return assemble(lines, splices, wants_final_newline(lines, hunks));
}

/// The hunks as UTF-8, without the CRs and the byte order mark that were copied from the file.
std::vector<Hunk> as_text(std::vector<Hunk> hunks, Encoding encoding, std::deque<std::string>& converted) {
  const auto clean = [&](std::string_view& text) {
    if (text.ends_with('\r')) text.remove_suffix(1);
    if (text.starts_with(utf8_mark) && !byte_order_mark(encoding).empty()) text.remove_prefix(3);
    if (is_utf8(text)) return;
    append_windows_1252(text, converted.emplace_back());
    text = converted.back();
  };
  for (Hunk& hunk : hunks) {
    clean(hunk.heading);
    std::ranges::for_each(hunk.anchors, clean);
    std::ranges::for_each(hunk.lines, clean, &HunkLine::text);
  }
  return hunks;
}

std::expected<Rewritten, std::vector<Problem>> rewrite_text(std::string_view text,
                                                            std::span<const Hunk> hunks,
                                                            const std::string& path, size_t earlier) {
  const history::Lines lines(text);
  Matcher matcher(lines, hunks);
  Placer placer(matcher);
  std::vector<Splice> splices;
  std::vector<Problem> problems;
  std::vector<std::string> warnings;
  for (size_t i = 0; i < hunks.size() && earlier + problems.size() < max_problems; ++i) {
    const Placed placed = placer.place(hunks[i]);
    if (matcher.exhausted()) {
      Problem problem{.error = {Code::patch_failed,
                                "the search for this many hunks in so repetitive a file "
                                "reached its limit, and later hunks were not tried."},
                      .retry_hint = "Send fewer hunks at once, or a unified diff with exact line numbers."};
      problems.push_back(about_hunk(std::move(problem), path, hunks, i));
      break;
    }
    if (!placed) {
      Problem problem =
          explain_miss(placed.error(), hunks[i], matcher, earlier + problems.size() < max_detailed_problems);
      problems.push_back(about_hunk(std::move(problem), path, hunks, i));
      continue;
    }
    add_splices(hunks[i], i, placed->start, splices);
    if (placed->notes.empty()) continue;
    warnings.push_back(fmt::format("{}, hunk {} went to line {}: {}.", visible(path), i + 1,
                                   placed->start + 1, join(placed->notes, "; ")));
  }
  sort_splices(splices);
  std::ranges::move(find_overlaps(splices, hunks, path), std::back_inserter(problems));
  if (!problems.empty()) return std::unexpected(std::move(problems));
  Rewritten result = assemble(lines, splices, wants_final_newline(lines, hunks));
  result.warnings = std::move(warnings);
  return result;
}

}  // namespace

std::expected<Rewritten, std::vector<Problem>> rewrite(std::string_view bytes, const FileEdit& edit,
                                                       const std::string& path, size_t earlier) {
  const auto refuse = [&](const Error& error) {
    const std::string message = fmt::format("Cannot change {}: {}.", visible(path), error.message);
    return std::unexpected(std::vector<Problem>{{.error = {error.code, message}, .path = path}});
  };
  const auto text = decode_text(bytes);
  if (edit.unified && (!text || describes_bytes(bytes, edit.hunks))) {
    if (auto result = rewrite_bytes(bytes, edit.hunks)) return std::move(*result);
  }
  if (!text) return refuse(text.error());

  std::deque<std::string> converted;
  const std::vector<Hunk> hunks = as_text(edit.hunks, text->encoding, converted);
  Rewritten result = TRY(rewrite_text(text->utf8, hunks, path, earlier));
  if (text->encoding == Encoding::utf8) return result;
  auto encoded = encode_text(result.bytes, text->encoding);
  if (!encoded) return refuse(encoded.error());
  result.bytes = std::move(*encoded);
  return result;
}

std::string added_bytes(const FileEdit& edit) {
  std::string bytes;
  for (const Hunk& hunk : edit.hunks) {
    for (const HunkLine& line : hunk.lines) bytes.append(line.text).push_back('\n');
  }
  if (!bytes.empty() && edit.hunks.back().new_unterminated) bytes.pop_back();
  return bytes;
}

Result<std::string> in_style_of(std::string_view replaced, std::string text, FinalNewline final_newline) {
  const auto old = decode_text(replaced);
  if (!old || !is_utf8(text)) return text;
  if (text.starts_with(utf8_mark) && !byte_order_mark(old->encoding).empty()) text.erase(0, 3);
  const history::Lines old_lines(old->utf8);
  const history::Lines lines(text);
  const bool may_end_line = final_newline == FinalNewline::as_given || old_lines.terminated();
  std::string styled;
  for (size_t line = 0; line < lines.size(); ++line) {
    styled += lines[line];
    if (line + 1 < lines.size() || (lines.terminated() && may_end_line)) {
      styled += old_lines.ending_near(0);
    }
  }
  return encode_text(styled, old->encoding);
}

}  // namespace cordon::patch
