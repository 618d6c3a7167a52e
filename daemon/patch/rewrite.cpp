#include "patch/rewrite.h"

#include <algorithm>
#include <deque>

#include "base/text.h"
#include "patch/cut_off.h"
#include "patch/makefile.h"
#include "patch/match/miss.h"
#include "patch/match/placement.h"
#include "patch/text_file.h"

namespace cordon::patch {
namespace {

/// `shifted` takes the place of the hunk's "+" lines, unless it is empty.
void add_splices(const Hunk& hunk, size_t index, size_t start, std::span<const std::string> shifted,
                 std::vector<Splice>& splices) {
  size_t added = 0;
  bool in_run = false;
  for (const HunkLine& line : hunk.lines) {
    if (line.kind != ' ' && !in_run) splices.push_back({.start = start, .hunk = index});
    in_run = line.kind != ' ';
    if (line.kind == '+') splices.back().added.push_back(shifted.empty() ? line.text : shifted[added++]);
    if (line.kind == '-') ++splices.back().removed;
    if (line.kind != '+') ++start;
  }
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
  if (!encoding_of(bytes).is_utf8()) return false;
  if (marks && adds_ascii) return true;
  // UTF-8 goes into a legacy file unconverted only beside lines that are UTF-8 already.
  return is_utf8(bytes) ? marks : !finds_ascii;
}

/// Where the first hunk that is not UTF-8 starts in the patch.
std::optional<size_t> first_stray_line(std::span<const Hunk> hunks) {
  for (const Hunk& hunk : hunks) {
    if (!std::ranges::all_of(hunk.lines, is_utf8, &HunkLine::text)) return hunk.patch_line;
  }
  return std::nullopt;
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
    add_splices(hunks[i], i, *start, {}, splices);
  }
  sort_splices(splices);
  if (!find_overlaps(splices, hunks, "").empty()) return std::nullopt;
  return assemble(lines, splices, wants_final_newline(lines, hunks));
}

/// The hunks as the file's text would have them, without the CRs and the byte order mark that were copied
/// from it.
std::vector<Hunk> as_text(std::vector<Hunk> hunks, const Encoding& encoding,
                          std::deque<std::string>& converted) {
  const auto clean = [&](std::string_view& text, bool is_new) {
    if (text.ends_with('\r')) text.remove_suffix(1);
    if (text.starts_with(utf8_mark) && !encoding.mark.empty()) text.remove_prefix(3);
    if (is_utf8(text) || (is_new && encoding.is_utf8())) return;
    const auto decoded = decode_text(text, encoding);
    text = converted.emplace_back(to_valid_utf8(decoded ? decoded->utf8 : text));
  };
  for (Hunk& hunk : hunks) {
    clean(hunk.heading, false);
    for (std::string_view& anchor : hunk.anchors) clean(anchor, false);
    for (HunkLine& line : hunk.lines) clean(line.text, line.kind == '+');
  }
  return hunks;
}

Rewrite rewrite_text(std::string_view text, const FileEdit& edit, std::span<const Hunk> hunks,
                     const std::string& path, size_t earlier) {
  const history::Lines lines(text);
  std::deque<std::vector<std::string>> shifted;
  Matcher matcher(lines, hunks);
  Placer placer(matcher);
  std::vector<Splice> splices;
  std::vector<Problem> problems;
  std::vector<std::string> warnings;
  for (size_t i = 0; i < hunks.size() && earlier + problems.size() < max_problems; ++i) {
    Placed placed = placer.place(hunks[i]);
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
    const size_t end = std::min(lines.size(), placed->start + hunks[i].old_lines().size());
    if (i + 1 == hunks.size() && is_cut_off(edit, Hashes::absent, lines.size() - end))
      problems.push_back({.error = cut_off_error(edit), .path = path});
    add_splices(hunks[i], i, placed->start, shifted.emplace_back(std::move(placed->shifted)), splices);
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

Rewrite rewrite(std::string_view bytes, const FileEdit& edit, const std::string& path,
                const NamedEncoding& encoding, size_t earlier) {
  // Where Git's hashes vouch for both sides, the diff is whole and means exactly these bytes.
  const auto refuse_as_cut_off = [&] {
    return std::unexpected(std::vector<Problem>{{.error = cut_off_error(edit), .path = path}});
  };
  if (is_blob(bytes, edit.old_blob)) {
    auto result = rewrite_bytes(bytes, edit.hunks);
    const bool is_confirmed = result && is_blob(result->bytes, edit.new_blob);
    const size_t end = edit.hunks.empty() ? 0
                                          : edit.hunks.back().stated_start.value_or(0) +
                                                edit.hunks.back().old_lines().size();
    if (is_cut_off(edit, is_confirmed ? Hashes::confirm : Hashes::contradict,
                   is_confirmed ? history::Lines(bytes, history::Lines::Endings::lf_only).size() - end : 0))
      return refuse_as_cut_off();
    if (is_confirmed) return std::move(*result);
  }
  if (edit.cut_sign == CutSign::certain) return refuse_as_cut_off();

  const auto file = TextFile::open(bytes, encoding);
  if (edit.unified && edit.cut_sign != CutSign::short_hunk &&
      (!file || (!encoding && describes_bytes(bytes, edit.hunks)))) {
    if (auto result = rewrite_bytes(bytes, edit.hunks)) return std::move(*result);
  }
  if (!file) return cannot_change(path, file.error());
  if (const auto stray = first_stray_line(edit.hunks);
      stray && is_utf8(bytes) && !is_ascii(bytes) && !encoding) {
    return cannot_change(path, {Code::unsupported_encoding,
                                fmt::format("it is UTF-8, and the hunk at line {} of the patch is not UTF-8. "
                                            "Save the patch as UTF-8, or name its `encoding`",
                                            *stray)});
  }

  std::deque<std::string> converted;
  const std::vector<Hunk> hunks = as_text(edit.hunks, file->encoding(), converted);
  Rewritten result = TRY(file->with_advice(rewrite_text(file->text(), edit, hunks, path, earlier)));
  if (std::string warning = cut_off_warning(edit); !warning.empty())
    result.warnings.push_back(std::move(warning));
  restore_recipe_tabs(edit.destination.empty() ? path : edit.destination, result);
  if (const Result<> encoded = file->encode(result); !encoded) return cannot_change(path, encoded.error());
  return result;
}

Result<std::string> added_text(const FileEdit& edit) {
  std::string text;
  for (const Hunk& hunk : edit.hunks) {
    for (const HunkLine& line : hunk.lines) text.append(line.text).push_back('\n');
  }
  if (!text.empty() && edit.hunks.back().new_unterminated) text.pop_back();
  const Hashes hashes = edit.new_blob.empty()          ? Hashes::absent
                        : is_blob(text, edit.new_blob) ? Hashes::confirm
                                                       : Hashes::contradict;
  if (is_cut_off(edit, hashes, 0)) return std::unexpected(cut_off_error(edit));
  return text;
}

}  // namespace cordon::patch
