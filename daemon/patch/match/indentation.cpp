#include "patch/match/indentation.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "base/text.h"

namespace cordon::patch {
namespace {

std::string_view margin_of(std::string_view line) {
  return line.substr(0, line.find_first_not_of(" \t"));
}

bool is_empty_line(std::string_view line) {
  return trim(line).empty();
}

/// A line that is not blank, with its margin in the patch and, unless it is added, in the file.
struct ShiftedLine {
  char kind = ' ';
  std::string_view text;
  std::string_view in_patch;
  std::string_view in_file;
};
using ShiftedLines = std::vector<ShiftedLine>;

ShiftedLines pair_with_file(const Hunk& hunk, const history::Lines& lines, size_t at) {
  ShiftedLines paired;
  for (const HunkLine& line : hunk.lines) {
    // An empty last line of the hunk may stand for the file's final newline.
    const std::string_view in_file = line.kind != '+' && at < lines.size() ? margin_of(lines[at++]) : "";
    if (!is_empty_line(line.text))
      paired.push_back({line.kind, trim(line.text), margin_of(line.text), in_file});
  }
  return paired;
}

bool is_old(const ShiftedLine& line) {
  return line.kind != '+';
}

/// From a margin of the patch to the file's. Nothing where it would be less than none.
using Shift = std::function<std::optional<std::string>(std::string_view margin)>;

bool explains(const Shift& shift, const ShiftedLines& lines) {
  return std::ranges::all_of(
      lines, [&](const ShiftedLine& line) { return !is_old(line) || shift(line.in_patch) == line.in_file; });
}

/// The same characters added before every margin, or taken from it.
Shift shift_by_prefix(const ShiftedLine& sample) {
  const bool adds = sample.in_file.size() >= sample.in_patch.size();
  const std::string_view prefix =
      adds ? sample.in_file.substr(0, sample.in_file.size() - sample.in_patch.size())
           : sample.in_patch.substr(0, sample.in_patch.size() - sample.in_file.size());
  return [adds, prefix](std::string_view margin) -> std::optional<std::string> {
    if (adds) return std::string(prefix).append(margin);
    if (!margin.starts_with(prefix)) return std::nullopt;
    return std::string(margin.substr(prefix.size()));
  };
}

ptrdiff_t columns_of(std::string_view margin, ptrdiff_t tab) {
  return std::ssize(margin) + (tab - 1) * std::ranges::count(margin, '\t');
}

/// Spaces for tabs or tabs for spaces, `tab` of them to a tab, and then as many columns more as `sample` has.
Shift shift_by_columns(const ShiftedLine& sample, ptrdiff_t tab, bool to_tabs) {
  const ptrdiff_t more = columns_of(sample.in_file, tab) - columns_of(sample.in_patch, tab);
  return [=](std::string_view margin) -> std::optional<std::string> {
    const ptrdiff_t columns = columns_of(margin, tab) + more;
    if (columns < 0) return std::nullopt;
    return to_tabs ? std::string(columns / tab, '\t').append(columns % tab, ' ') : std::string(columns, ' ');
  };
}

/// By how many spaces the lines around `start` are usually indented further. 0 if they never are.
ptrdiff_t usual_step(const history::Lines& lines, size_t start) {
  constexpr size_t around = 300;
  std::map<ptrdiff_t, size_t> steps;
  ptrdiff_t above = 0;
  for (size_t line = start - std::min(start, around); line < std::min(lines.size(), start + around); ++line) {
    const std::string_view margin = margin_of(lines[line]);
    if (is_empty_line(lines[line]) || margin.contains('\t') || trim(lines[line]).starts_with('*')) continue;
    if (std::ssize(margin) > above) ++steps[std::ssize(margin) - above];
    above = std::ssize(margin);
  }
  return steps.empty()
             ? 0
             : std::ranges::max_element(steps, {}, [](const auto& step) { return step.second; })->first;
}

/// The least difference between two of the patch's margins, or else its one margin.
ptrdiff_t step_in_patch(const ShiftedLines& lines) {
  std::set<ptrdiff_t> widths;
  for (const ShiftedLine& line : lines) {
    if (!line.text.starts_with('*')) widths.insert(std::ssize(line.in_patch));
  }
  if (widths.size() < 2) return widths.empty() ? 0 : *widths.begin();
  ptrdiff_t step = *widths.rbegin();
  for (auto width = std::next(widths.begin()); width != widths.end(); ++width)
    step = std::min(step, *width - *std::prev(width));
  return step;
}

std::optional<Shift> find_shift(const ShiftedLines& lines, ptrdiff_t file_step) {
  const auto any = [&](std::string_view ShiftedLine::* margin, std::string_view start) {
    return std::ranges::any_of(lines,
                               [&](const ShiftedLine& line) { return (line.*margin).starts_with(start); });
  };
  const ShiftedLine& deepest = *std::ranges::max_element(
      lines, {}, [](const ShiftedLine& line) { return is_old(line) ? line.in_file.size() + 1 : 0; });
  const bool file_has_tabs = any(&ShiftedLine::in_file, "\t");
  const bool old_have_spaces = std::ranges::any_of(
      lines, [](const ShiftedLine& line) { return is_old(line) && line.in_patch.starts_with("  "); });
  const bool old_have_tabs = std::ranges::any_of(
      lines, [](const ShiftedLine& line) { return is_old(line) && line.in_patch.starts_with('\t'); });
  const bool patch_has_tabs = old_have_tabs || (!old_have_spaces && any(&ShiftedLine::in_patch, "\t"));
  const bool styles_differ = file_has_tabs ? !patch_has_tabs && any(&ShiftedLine::in_patch, "  ")
                                           : patch_has_tabs && any(&ShiftedLine::in_file, " ");
  // Spaces that both sides have after their tabs are alignment, and stay spaces.
  if (Shift shift = shift_by_prefix(deepest); (!styles_differ || old_have_spaces) && explains(shift, lines))
    return shift;
  if (file_has_tabs == patch_has_tabs) return std::nullopt;

  // Several widths of a tab may explain the old lines. The likeliest needs no shift besides.
  constexpr ptrdiff_t widest_tab = 8;
  std::vector<ptrdiff_t> widths;
  for (ptrdiff_t tab = 1; tab <= widest_tab; ++tab) {
    if (!explains(shift_by_columns(deepest, tab, file_has_tabs), lines)) continue;
    if (columns_of(deepest.in_file, tab) == columns_of(deepest.in_patch, tab))
      return shift_by_columns(deepest, tab, file_has_tabs);
    widths.push_back(tab);
  }
  const ptrdiff_t step = file_has_tabs ? step_in_patch(lines) : file_step;
  if (widths.size() != 1 && std::ranges::count(widths, step) == 0) return std::nullopt;
  return shift_by_columns(deepest, widths.size() == 1 ? widths.front() : step, file_has_tabs);
}

bool opens_something(std::string_view text) {
  const auto count = [&](char byte) { return std::ranges::count(text, byte); };
  return count('(') + count('[') + count('{') > count(')') + count(']') + count('}') || text.ends_with('{') ||
         text.ends_with(':') || text.ends_with('\\') || text.ends_with('=') || text.ends_with(" do") ||
         text.ends_with("then") || text == "else";
}

bool closes_something(std::string_view text) {
  return std::string_view(")]}").contains(text.front()) || text.starts_with("</") || text == "end" ||
         text == "fi" || text == "done";
}

/// Whether the new lines may have lost or gained more than the old ones did.
bool is_doubtful(const ShiftedLines& lines, const Shift& shift, ptrdiff_t file_step) {
  const bool is_flat = std::ranges::all_of(lines, &std::string_view::empty, &ShiftedLine::in_patch);
  const auto is_seen = [&](std::string_view margin) {
    return std::ranges::any_of(
        lines, [&](const ShiftedLine& line) { return is_old(line) && line.in_patch == margin; });
  };
  const ShiftedLine* above = nullptr;
  const ShiftedLine* old_above = nullptr;
  for (const ShiftedLine& line : lines) {
    if (line.kind == '-') old_above = &line;
    if (line.kind == '-') continue;
    // Where no line is indented at all, the nesting of the new lines has been lost too.
    if (is_flat && above != nullptr && (!is_old(line) || !is_old(*above)) &&
        opens_something(above->text) != closes_something(line.text)) {
      return true;
    }
    if (!is_old(line) && !is_seen(line.in_patch)) {
      const std::string margin = shift(line.in_patch).value_or("");
      // It is indented as the file is already, though the lines above it are not.
      if (old_above != nullptr && line.in_patch == old_above->in_file && margin != line.in_patch &&
          (above == nullptr || (is_old(*above) && !opens_something(above->text))))
        return true;
      // The patch has another step, or its context lines lack their leading space.
      const ptrdiff_t moved = std::ssize(margin) - std::ssize(line.in_patch);
      if (file_step > 1 && !margin.contains('\t') && !line.in_patch.contains('\t') &&
          moved % file_step != 0 && std::ssize(margin) % file_step != 0) {
        return true;
      }
    }
    above = &line;
    if (is_old(line)) old_above = &line;
  }
  return false;
}

/// Whether the file lines up continued lines with spaces after its tabs.
bool aligns_with_spaces(const history::Lines& lines) {
  for (size_t line = 0; line < lines.size(); ++line) {
    if (margin_of(lines[line]).contains("\t  ")) return true;
  }
  return false;
}

bool is_continued(std::string_view text) {
  const bool ends_statement = std::string_view(";{}").contains(text.back()) || text.ends_with("*/");
  return !ends_statement && (std::string_view(",(\\|&+=?\"").contains(text.back()) ||
                             std::ranges::count(text, '(') > std::ranges::count(text, ')'));
}

/// Whether spaces that the shift turns into tabs may have been meant as spaces.
bool may_be_alignment(const ShiftedLines& lines, const Shift& shift, const history::Lines& file) {
  const auto tabs = [](std::string_view margin) { return std::ranges::count(margin, '\t'); };
  const auto spaces = [](std::string_view margin) { return std::ranges::count(margin, ' '); };
  bool follows_continued_line = false;
  const ShiftedLine* above = nullptr;
  for (const ShiftedLine& line : lines) {
    if (line.kind == '-') continue;
    const std::string margin = shift(line.in_patch).value_or("");
    if (!is_old(line) && above != nullptr && spaces(margin) < spaces(line.in_patch) && tabs(margin) > 0) {
      if (tabs(margin) > tabs(shift(above->in_patch).value_or("")) + 1) return true;
      follows_continued_line |= is_continued(above->text);
    }
    above = &line;
  }
  return follows_continued_line && aligns_with_spaces(file);
}

}  // namespace

bool is_indented_otherwise(const Hunk& hunk, const history::Lines& lines, size_t start) {
  for (const HunkLine& line : hunk.lines) {
    if (line.kind == '+' || start == lines.size()) continue;
    if (margin_of(line.text) != margin_of(lines[start++]) && !is_empty_line(line.text)) return true;
  }
  return false;
}

std::optional<std::vector<std::string>> shift_new_lines(const Hunk& hunk, const history::Lines& lines,
                                                        size_t start) {
  const ShiftedLines paired = pair_with_file(hunk, lines, start);
  const ptrdiff_t step = usual_step(lines, start);
  const std::optional<Shift> shift = find_shift(paired, step);
  if (!shift || is_doubtful(paired, *shift, step) || may_be_alignment(paired, *shift, lines))
    return std::nullopt;

  std::vector<std::string> shifted;
  for (const HunkLine& line : hunk.lines) {
    if (line.kind != '+') continue;
    const std::string_view margin = margin_of(line.text);
    const std::optional<std::string> moved =
        is_empty_line(line.text) ? std::string(margin) : (*shift)(margin);
    if (!moved) return std::nullopt;
    shifted.push_back(*moved + std::string(line.text.substr(margin.size())));
  }
  return shifted;
}

}  // namespace cordon::patch
