#include "commands/terminal/line_buffer.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

#include "commands/terminal/escape_parser.h"

namespace cordon::commands {
namespace {

size_t column_after(std::string_view character, size_t column) {
  return character[0] == '\t' ? (column / 8 + 1) * 8 : column + character_width(character);
}

std::string_view first_character(std::string_view text) {
  return text.substr(0, announced_length(text[0]));
}

}  // namespace

std::string_view LineBuffer::used_text() const {
  return text().substr(0, std::max(line_end(), text_.find_last_not_of('\n') + 1));
}

size_t LineBuffer::line_end() const {
  return std::min(text_.find('\n', at_), text_.size());
}

size_t LineBuffer::start_of_line(size_t offset) const {
  const auto* newline = static_cast<const char*>(::memrchr(text_.data(), '\n', offset));
  return newline == nullptr ? 0 : newline - text_.data() + 1;
}

/// Goes forward over the characters that end at or before both `end` and `column`.
LineBuffer::Position LineBuffer::walk(Position from, size_t end, size_t column) const {
  while (from.offset < end) {
    const bool printable_ascii = static_cast<signed char>(text_[from.offset]) >= ' ';
    const size_t length = printable_ascii ? 1 : announced_length(text_[from.offset]);
    const size_t next =
        printable_ascii ? from.column + 1 : column_after(text().substr(from.offset, length), from.column);
    if (next > column) break;
    from = {from.offset + length, next};
  }
  return from;
}

size_t LineBuffer::column() const {
  return walk({line_, 0}, at_, SIZE_MAX).column + beyond_;
}

size_t LineBuffer::line_width() const {
  return walk({line_, 0}, line_end(), SIZE_MAX).column;
}

void LineBuffer::move_to_column(size_t column) {
  const Position reached = column == 0 ? Position{line_, 0} : walk({line_, 0}, line_end(), column);
  at_ = reached.offset;
  beyond_ = column - reached.column;
}

void LineBuffer::start_line_at(size_t offset) {
  line_ = at_ = offset;
  beyond_ = 0;
}

bool LineBuffer::move_up() {
  if (line_ == 0) return false;
  start_line_at(start_of_line(line_ - 1));
  return true;
}

void LineBuffer::move_down() {
  const size_t end = line_end();
  if (end == text_.size()) text_ += '\n';
  start_line_at(end + 1);
}

void LineBuffer::move_to_fresh_line() {
  if (!text_.empty() && !text_.ends_with('\n')) text_ += '\n';
  start_line_at(text_.size());
}

void LineBuffer::append(std::string_view text) {
  const auto* newline = static_cast<const char*>(::memrchr(text.data(), '\n', text.size()));
  if (newline != nullptr) line_ = text_.size() + (newline - text.data()) + 1;
  text_ += text;
  at_ = text_.size();
}

/// A wide character that is about to be half covered becomes two blanks, as on a terminal.
void LineBuffer::split_at(Position from, size_t column) {
  const size_t end = line_end();
  const Position reached = walk(from, end, column);
  if (reached.column == column || reached.offset == end || text_[reached.offset] == '\t') return;
  text_.replace(reached.offset, announced_length(text_[reached.offset]), "  ");
}

void LineBuffer::overwrite(std::string_view text) {
  const size_t first = column();
  if (beyond_ > 0) {
    split_at({at_, first - beyond_}, first);
    move_to_column(first);
  }
  text_.insert(at_, beyond_, ' ');
  at_ += std::exchange(beyond_, 0);
  size_t last = first;
  for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(first_character(rest).size())) {
    last = column_after(first_character(rest), last);
  }
  split_at({at_, first}, last);
  text_.replace(at_, walk({at_, first}, line_end(), last).offset - at_, text);
  at_ += text.size();
}

void LineBuffer::insert_blanks(size_t count) {
  if (at_ < line_end()) text_.insert(at_, count, ' ');
}

void LineBuffer::remove_columns(size_t count) {
  const size_t first = column();
  text_.erase(at_, walk({at_, first}, line_end(), first + count).offset - at_);
}

void LineBuffer::erase_rest_of_line() {
  text_.erase(at_, line_end() - at_);
}

void LineBuffer::erase_rest() {
  text_.resize(at_);
}

void LineBuffer::trim_line(size_t column) {
  move_to_column(column);
  const size_t end = line_end();
  size_t kept = end;
  while (kept > at_ && text_[kept - 1] == ' ') --kept;
  text_.erase(kept, end - kept);
}

void LineBuffer::drop_front(size_t count) {
  text_.erase(0, count);
  if (at_ < count) beyond_ = 0;
  at_ = at_ < count ? text_.size() : at_ - count;
  line_ = start_of_line(at_);
}

}  // namespace cordon::commands
