#include "cli/watch/pane.h"

#include <algorithm>

#include "base/text.h"

namespace cordon::watch {
namespace {

/// A line that goes on starts with a mark, so that its rest cannot pass for a line of its own.
void add_wrapped(std::string_view raw, Style style, size_t columns, std::vector<Line>& lines) {
  constexpr std::string_view mark = "> ";
  if (raw.ends_with('\r')) raw.remove_suffix(1);
  const std::string safe = visible(replaced(raw, "\t", "    "));
  std::string_view rest = safe;
  for (bool is_first = true; is_first || !rest.empty(); is_first = false) {
    const size_t room = std::max<size_t>(columns, 8) - (is_first ? 0 : mark.size());
    size_t bytes = fitting_bytes(rest, room);
    // Between words, unless that would waste much of the row.
    if (const size_t space = rest.substr(0, bytes).rfind(' ') + 1;
        bytes < rest.size() && space * 4 > bytes * 3)
      bytes = space;
    lines.push_back(
        {{{is_first ? "" : std::string(mark), Style::faint}, {std::string(rest.substr(0, bytes)), style}}});
    rest.remove_prefix(bytes);
  }
}

std::vector<std::string_view> lines_of(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  return text.empty() ? std::vector<std::string_view>() : split(text, '\n');
}

Style diff_style(std::string_view line) {
  if (line.starts_with('+')) return Style::good;
  if (line.starts_with('-')) return Style::bad;
  return line.starts_with('@') || line.starts_with('#') ? Style::accent : Style::plain;
}

std::vector<Line> wrap_part(const Detail::Part& part, size_t columns) {
  std::vector<Line> lines;
  if (!part.title.empty()) lines.push_back({{{part.title, Style::accent}}});
  bool in_header = false;
  for (const std::string_view line : lines_of(part.text)) {
    in_header = part.is_diff && (line.starts_with("diff ") || (in_header && !line.starts_with('@')));
    // The first line of a file's header has its names already.
    if (in_header && (line.starts_with("--- ") || line.starts_with("+++ "))) continue;
    add_wrapped(line,
                in_header      ? Style::strong
                : part.is_diff ? diff_style(line)
                               : Style::plain,
                columns, lines);
  }
  return lines;
}

}  // namespace

std::vector<Line> wrapped(const Span& span, size_t columns) {
  std::vector<Line> lines;
  for (const std::string_view line : lines_of(span.text)) add_wrapped(line, span.style, columns, lines);
  return lines;
}

void Pane::show(Detail detail) {
  if (detail == detail_) return;
  detail_ = std::move(detail);
  columns_ = 0;
}

void Pane::wrap(size_t columns) {
  columns_ = columns;
  blocks_.assign(1, wrapped({detail_.head, Style::strong}, columns));
  for (const Detail::Part& part : detail_.parts) blocks_.push_back(wrap_part(part, columns));
  total_ = 0;
  for (const std::vector<Line>& block : blocks_) total_ += block.size();
}

void Pane::scroll(ptrdiff_t pages) {
  const auto last = static_cast<ptrdiff_t>(total_ - std::min(total_, rows_));
  const ptrdiff_t from = top_ ? static_cast<ptrdiff_t>(*top_) : detail_.shows_ends ? last + 1 : 0;
  const ptrdiff_t to = from + (pages * std::max<ptrdiff_t>(static_cast<ptrdiff_t>(rows_) - 1, 1));
  top_ = std::clamp<ptrdiff_t>(to, 0, last);
  if (detail_.shows_ends && to > last) top_.reset();
}

/// The start of the head, and the end of each part, so that a long stream hides neither the other nor the
/// command.
std::vector<Line> Pane::ends(size_t rows) const {
  const auto head = static_cast<ptrdiff_t>(std::min(blocks_[0].size(), std::max<size_t>(rows / 4, 1)));
  std::vector<Line> lines(blocks_[0].begin(), blocks_[0].begin() + head);
  size_t later = total_ - blocks_[0].size();
  for (size_t i = 1; i < blocks_.size(); ++i) {
    const std::vector<Line>& block = blocks_[i];
    const size_t room = rows - std::min(rows, lines.size());
    later -= block.size();
    const auto count = static_cast<ptrdiff_t>(std::min(block.size(), room - std::min(later, room / 2)));
    const ptrdiff_t title = count > 0 && !detail_.parts[i - 1].title.empty() ? 1 : 0;
    lines.insert(lines.end(), block.begin(), block.begin() + title);
    lines.insert(lines.end(), block.end() - (count - title), block.end());
  }
  return lines;
}

std::vector<Line> Pane::lines(Size size) {
  if (size.columns != columns_) wrap(size.columns);
  rows_ = std::max<size_t>(size.rows, 2) - 1;
  const bool fits = total_ <= rows_;
  const size_t top = fits ? 0 : std::min(top_.value_or(0), total_ - rows_);
  std::vector<Line> shown;
  std::string place;
  if (!fits && detail_.shows_ends && !top_) {
    shown = ends(rows_);
    place = "PgUp for more ";
  } else {
    size_t number = 0;
    for (const std::vector<Line>& block : blocks_) {
      for (const Line& line : block) {
        if (number++ >= top && shown.size() < rows_) shown.push_back(line);
      }
    }
    const size_t below = total_ - top - shown.size();
    if (!fits)
      place =
          below > 0 ? fmt::format("{} more line{}: PgDn ", below, below == 1 ? "" : "s") : "PgUp for more ";
  }
  shown.insert(shown.begin(), {{{" " + detail_.title}}, {place, Style::strong}, true});
  shown.resize(size.rows);
  return shown;
}

}  // namespace cordon::watch
