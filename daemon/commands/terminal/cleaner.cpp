#include "commands/terminal/cleaner.h"

#include <algorithm>
#include <utility>

#include "base/io.h"
#include "base/text.h"

namespace cordon::commands {
namespace {

constexpr size_t max_buffer_bytes = 32 * kib;
constexpr size_t kept_buffer_bytes = 8 * kib;
constexpr size_t max_rows_moved = 200;

}  // namespace

Cleaner::Cleaner(size_t columns, bool wraps, Emit emit)
    : columns_(columns), wraps_(wraps), emit_(std::move(emit)) {}

void Cleaner::text(std::string_view text) {
  while (!text.empty()) {
    if (lines_.cursor_at_end() && !redrawn_to_) {
      if (saved_column_ && text.contains('\n')) saved_column_.reset();
      lines_.append(text);
      just_wrote_ = true;
      break;
    }
    const size_t length = std::min(text.find('\n'), text.size());
    if (length == 0) {
      line_feed();
    } else {
      lines_.overwrite(text.substr(0, length));
      redrawn_to_ = lines_.cursor_at_end() ? std::nullopt : std::optional(lines_.column());
      just_wrote_ = true;
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  limit_buffer();
}

Cleaner::Place Cleaner::place() const {
  const size_t column = lines_.column();
  if (!wraps_) return {0, column};
  const size_t cell = just_wrote_ && column > 0 && column % columns_ == 0 ? column - 1 : column;
  return {cell - cell % columns_, cell % columns_};
}

void Cleaner::move_in_row(size_t column) {
  const size_t last = wraps_ ? columns_ - 1 : std::max(columns_ - 1, lines_.line_width());
  lines_.move_to_column(place().row_start + std::min(column, last));
  just_wrote_ = false;
}

void Cleaner::carriage_return() {
  lines_.move_to_column(wraps_ ? place().row_start : 0);
  just_wrote_ = false;
}

void Cleaner::backspace() {
  lines_.move_to_column(std::max<size_t>(lines_.column(), 1) - 1);
  just_wrote_ = false;
}

void Cleaner::line_feed() {
  const size_t next_row = wraps_ ? place().row_start + columns_ : 0;
  if (wraps_ && next_row < lines_.line_width()) {
    lines_.move_to_column(next_row);
  } else {
    // Progress meters wipe their line with spaces before they write something shorter.
    if (redrawn_to_) lines_.trim_line(*redrawn_to_);
    lines_.move_down();
  }
  just_wrote_ = false;
  redrawn_to_ = saved_column_ = std::nullopt;
}

void Cleaner::move_up(size_t count) {
  auto [row_start, column] = place();
  for (count = std::min(count, max_rows_moved); count > 0; --count) {
    if (row_start > 0) {
      row_start -= columns_;
    } else if (lines_.move_up() && wraps_) {
      row_start = (std::max<size_t>(lines_.line_width(), 1) - 1) / columns_ * columns_;
    }
  }
  lines_.move_to_column(row_start + std::min(column, columns_ - 1));
  just_wrote_ = false;
  redrawn_to_ = saved_column_ = std::nullopt;
}

void Cleaner::move_down(size_t count) {
  const size_t column = place().column;
  for (count = std::min(count, max_rows_moved); count > 0; --count) line_feed();
  move_in_row(column);
}

/// A screen's rows have no place in a transcript, so each one that is addressed becomes a new line.
void Cleaner::jump_to_row(size_t row) {
  if (std::exchange(addressed_row_, row) == row && row != 1) return;
  lines_.trim_line(0);
  lines_.move_to_fresh_line();
  just_wrote_ = false;
  redrawn_to_ = saved_column_ = std::nullopt;
}

void Cleaner::blank(size_t count) {
  const size_t column = lines_.column();
  if (column + count >= lines_.line_width()) return lines_.erase_rest_of_line();
  lines_.overwrite(std::string(count, ' '));
  lines_.move_to_column(column);
}

void Cleaner::erase_in_line(size_t mode) {
  if (mode == 0) return lines_.erase_rest_of_line();
  const auto [row_start, column] = place();
  lines_.move_to_column(row_start);
  if (mode == 1) {
    blank(column + 1);
  } else {
    lines_.erase_rest_of_line();
  }
  just_wrote_ = false;
  move_in_row(column);
}

void Cleaner::save_or_restore(bool save) {
  if (save) {
    saved_column_ = lines_.column();
  } else if (saved_column_) {
    lines_.move_to_column(*saved_column_);
  }
}

void Cleaner::escape(char intermediate, char final) {
  if (intermediate != 0) return;
  if (final == '7' || final == '8') save_or_restore(final == '7');
  if (final == 'D' || final == 'E') text("\n");
  if (final == 'M') move_up(1);
}

void Cleaner::sequence(const ControlSequence& sequence) {
  if (sequence.leader != 0 || sequence.intermediate != 0) return;
  const size_t amount = sequence.amount();
  switch (sequence.final) {
    case 'A':
    case 'F':
      move_up(amount);
      break;
    case 'B':
    case 'E':
      move_down(amount);
      break;
    case 'C':
      move_in_row(place().column + amount);
      break;
    case 'D':
      move_in_row(std::max(place().column, amount) - amount);
      break;
    case 'G':
    case '`':
      move_in_row(amount - 1);
      break;
    case 'H':
    case 'f':
    case 'd':
      jump_to_row(amount);
      move_in_row(sequence.amount(1) - 1);
      break;
    case 'J':
      // Clearing the whole screen must not lose output that nobody has read yet.
      if (sequence.parameters[0] == 0) lines_.erase_rest();
      break;
    case 'K':
      erase_in_line(sequence.parameters[0]);
      break;
    case '@':
      lines_.insert_blanks(std::min(amount, columns_));
      break;
    case 'P':
      lines_.remove_columns(amount);
      break;
    case 'X':
      blank(amount);
      break;
    case 's':
    case 'u':
      save_or_restore(sequence.final == 's');
      break;
    default:
      return;
  }
  if (sequence.final == 'E' || sequence.final == 'F') carriage_return();
  limit_buffer();
}

/// How much of `text`, a prefix of the buffer, need not be emitted: all that was, or else the lines before
/// the first one that has changed.
size_t Cleaner::unchanged_length(std::string_view text) const {
  if (text.starts_with(emitted_)) return emitted_.size();
  const size_t same = std::ranges::mismatch(text, emitted_).in1 - text.begin();
  return text.substr(0, same).rfind('\n') + 1;
}

std::string Cleaner::held_back() const {
  const std::string_view text = lines_.used_text();
  const size_t unchanged = unchanged_length(text);
  const bool break_line = unchanged < emitted_.size() && !emitted_.ends_with('\n');
  return (break_line ? "\n" : "") + std::string(text.substr(unchanged));
}

void Cleaner::flush() {
  emit_(held_back());
  emitted_ = lines_.used_text();
}

/// Emits a prefix of the buffer for good.
void Cleaner::emit_through(std::string_view text) {
  const size_t unchanged = unchanged_length(lines_.text());
  if (unchanged < emitted_.size()) {
    if (!emitted_.ends_with('\n')) emit_("\n");
    emitted_.resize(unchanged);
  }
  if (unchanged < text.size()) emit_(text.substr(unchanged));
  emitted_.erase(0, text.size());
  lines_.drop_front(text.size());
}

void Cleaner::limit_buffer() {
  const std::string_view text = lines_.text();
  if (text.size() <= max_buffer_bytes) return;
  const size_t excess = text.size() - kept_buffer_bytes;
  const size_t newline = text.find('\n', excess);
  if (newline != std::string_view::npos) return emit_through(text.substr(0, newline + 1));
  // The cut falls inside a very long line. Whole rows go, so that the rest wraps where it did.
  const size_t line_start = text.rfind('\n') + 1;
  emit_through(utf8_prefix(text, excess - (excess - line_start) % columns_));
  redrawn_to_ = saved_column_ = std::nullopt;
}

}  // namespace cordon::commands
