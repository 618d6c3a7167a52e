#include "commands/terminal/screen.h"

#include <vterm.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include <fmt/core.h>

#include "base/io.h"
#include "base/text.h"

namespace cordon::commands {
namespace {

// The sequences that reach libvterm with one number, by their final bytes.
constexpr std::string_view within_line = "@CDGKPXZ`a";
constexpr std::string_view across_lines = "ABEFJLMSTde";

constexpr std::string_view newline_mode = "\x1b[20h";
constexpr size_t max_marks_in_a_row = 3;
/// Stands in the backlog where a query was. No text has it.
constexpr char query_mark = '\x05';
/// The cells, times the bytes that wait and cannot be skipped. It keeps short what render() has left to do.
constexpr size_t max_undrawn_work = 16 * mib;
constexpr std::chrono::milliseconds freeze_time{20};

/// Whether libvterm adds this to the character before it. Its tables are older than the C library's.
bool is_mark(std::string_view character) {
  constexpr std::string_view once_marks = "\u0600\u0601\u0602\u0603\u06DD\u06DE\u070F\u1734\u302E\u302F";
  return character.size() > 1 && (character_width(character) == 0 || once_marks.contains(character));
}

}  // namespace

Screen::Screen(size_t rows, size_t columns, bool lf_returns, Answer answer)
    : rows_(rows),
      columns_(columns),
      lf_returns_(lf_returns),
      answer_(std::move(answer)),
      terminal_(nullptr, ::vterm_free) {}

void Screen::text(std::string_view text) {
  backlog_ += text;
  last_character_ = text.back();
  limit_backlog();
}

void Screen::queue(std::string_view bytes, Affects affects) {
  backlog_ += bytes;
  text_from_ = backlog_.size();
  if (affects == Affects::screen) lines_from_ = backlog_.size();
  limit_backlog();
}

void Screen::carriage_return() {
  queue("\r", Affects::line);
}

void Screen::backspace() {
  queue("\b", Affects::line);
}

void Screen::escape(char intermediate, char final) {
  if (intermediate == '(' && (final == '0' || final == 'B')) {
    queue(fmt::format("\x1b({}", final), Affects::screen);
  } else if (intermediate == 0 && std::string_view("78DEMc").contains(final)) {
    queue(fmt::format("\x1b{}{}", final, final == 'c' && lf_returns_ ? newline_mode : ""), Affects::screen);
    if (final == 'c') full_screen_ = false;
  }
}

void Screen::sequence(const ControlSequence& sequence) {
  const char final = sequence.final;
  if (sequence.intermediate != 0 || answer_query(sequence)) return;
  if (final == 'h' || final == 'l') return set_modes(sequence);
  if (sequence.leader != 0) return;

  const size_t number = sequence.parameters[0];
  if (within_line.contains(final)) {
    queue(fmt::format("\x1b[{}{}", final == 'K' ? number : std::min(sequence.amount(), columns_), final),
          Affects::line);
  } else if (across_lines.contains(final)) {
    queue(fmt::format("\x1b[{}{}", final == 'J' ? number : std::min(sequence.amount(), rows_), final),
          Affects::screen);
  } else if (final == 'H' || final == 'f') {
    queue(fmt::format("\x1b[{};{}H", std::min(sequence.amount(0), rows_),
                      std::min(sequence.amount(1), columns_)),
          Affects::screen);
  } else if (final == 'r') {
    set_scroll_region(sequence);
  } else if (final == 's' || final == 'u') {
    escape(0, final == 's' ? '7' : '8');
  } else if (final == 'b' && last_character_ >= ' ' && last_character_ <= '~') {
    text(std::string(std::min(sequence.amount(), columns_), last_character_));
  }
}

void Screen::set_modes(const ControlSequence& sequence) {
  for (const uint16_t mode : std::span(sequence.parameters).first(sequence.count)) {
    const bool insert = sequence.leader == 0 && mode == 4;
    const bool wrap = sequence.leader == '?' && mode == 7;
    const bool alternate = sequence.leader == '?' && (mode == 47 || mode == 1047 || mode == 1049);
    if (!insert && !wrap && !alternate) continue;
    if (alternate) full_screen_ = sequence.final == 'h';
    queue(fmt::format("\x1b[{}{}{}", insert ? "" : "?", mode == 47 ? 1047 : mode, sequence.final),
          Affects::screen);
  }
}

void Screen::set_scroll_region(const ControlSequence& sequence) {
  const size_t top = sequence.amount(0);
  const size_t bottom = sequence.parameters[1] == 0 ? rows_ : std::min(sequence.amount(1), rows_);
  if (top < bottom) queue(fmt::format("\x1b[{};{}r", top, bottom), Affects::screen);
}

/// No answer holds anything that the program chose, and none reads as a query when it is echoed.
bool Screen::answer_query(const ControlSequence& sequence) {
  const auto asks = [&](char leader, uint16_t number, char final) {
    return sequence.final == final && sequence.leader == leader && sequence.parameters[0] == number &&
           sequence.count <= 1;
  };
  if (asks(0, 6, 'n') || asks('?', 6, 'n')) {
    answer_in_order(sequence.leader == 0 ? "\x1b[" : "\x1b[?");
  } else if (asks(0, 5, 'n')) {
    answer_in_order("\x1b[0n");
  } else if (asks(0, 0, 'c')) {
    answer_in_order("\x1b[?1;2c");
  } else if (asks('>', 0, 'c')) {
    answer_in_order("\x1b[>0;100;0c");
  } else if (asks(0, 18, 't')) {
    answer_in_order(fmt::format("\x1b[8;{};{}t", rows_, columns_));
  } else {
    return false;
  }
  return true;
}

void Screen::answer_in_order(std::string answer) {
  answers_.push_back(std::move(answer));
  queue({&query_mark, 1}, Affects::screen);
  is_behind_ = true;
}

void Screen::answer_next() {
  std::string answer = std::move(answers_.front());
  answers_.pop_front();
  if (answer.ends_with('[') || answer.ends_with('?')) {
    VTermPos cursor{};
    ::vterm_state_get_cursorpos(::vterm_obtain_state(terminal()), &cursor);
    answer += fmt::format("{};{}R", cursor.row + 1, cursor.col + 1);
  }
  answer_(answer);
}

void Screen::limit_backlog() {
  is_behind_ = is_behind_ || lines_from_ * rows_ * columns_ > max_undrawn_work;
  const size_t limit = std::max(128 * kib, 16 * rows_ * columns_);
  if (is_behind_ || backlog_.size() <= limit) return;
  skip_scrolled_text();
  is_behind_ = backlog_.size() > limit * 3 / 4;
}

/// One screenful takes the cursor to the bottom from anywhere, and a second scrolls all else away.
void Screen::skip_scrolled_text() {
  const auto skip = [this](size_t from, size_t to) {
    backlog_.replace(from, to - from, "\r");
    text_from_ = text_from_ > to ? text_from_ - (to - from) + 1 : from + 1;
  };
  size_t cut = backlog_.size();
  size_t lines = 0;
  for (; lines <= 2 * rows_; ++lines) {
    const void* newline = ::memrchr(backlog_.data() + lines_from_, '\n', cut - lines_from_);
    if (newline == nullptr) break;
    cut = static_cast<const char*>(newline) - backlog_.data();
  }
  if (lines > 2 * rows_) skip(lines_from_, cut);

  const size_t two_screens = 2 * rows_ * columns_ * 4;
  if (backlog_.size() - text_from_ <= two_screens + columns_) return;
  const std::string_view scrolled(backlog_.data() + text_from_, backlog_.size() - text_from_ - two_screens);
  const size_t in_line = scrolled.size() - (scrolled.rfind('\n') + 1);
  skip(text_from_, utf8_prefix(backlog_, text_from_ + scrolled.size() - in_line % columns_).size());
}

VTerm* Screen::terminal() {
  if (!terminal_) {
    terminal_.reset(::vterm_new(static_cast<int>(rows_), static_cast<int>(columns_)));
    ::vterm_set_utf8(terminal_.get(), 1);
    VTermScreen* screen = ::vterm_obtain_screen(terminal_.get());
    ::vterm_screen_enable_altscreen(screen, 1);
    ::vterm_screen_reset(screen, 1);
    if (lf_returns_) ::vterm_input_write(terminal_.get(), newline_mode.data(), newline_mode.size());
  }
  return terminal_.get();
}

bool Screen::draw(std::chrono::microseconds time) {
  const auto deadline = std::chrono::steady_clock::now() + time;
  skip_scrolled_text();
  // In small pieces, since libvterm puts four times a piece's size on the stack. It also keeps every mark
  // that follows a character, and goes over them all for each new one.
  std::string piece;
  std::string_view rest = backlog_;
  while (!rest.empty()) {
    const std::string_view character = rest.substr(0, announced_length(rest[0]));
    rest.remove_prefix(character.size());
    const bool is_shown = character[0] != '\0' && character[0] != query_mark;
    if (is_shown) marks_in_a_row_ = is_mark(character) ? marks_in_a_row_ + 1 : 0;
    if (is_shown && marks_in_a_row_ <= max_marks_in_a_row) piece += character;
    // Each sequence and each line may cost a pass over the screen.
    if (piece.size() < kib && !rest.empty() && character[0] != query_mark && rest[0] != '\x1b' &&
        rest[0] != '\n')
      continue;
    ::vterm_input_write(terminal(), piece.data(), piece.size());
    piece.clear();
    if (character[0] == query_mark) answer_next();
    if (!rest.empty() &&
        (rest[0] == '\x1b' || rest[0] == '\n' || backlog_.size() - rest.size() >= text_from_) &&
        std::chrono::steady_clock::now() >= deadline)
      break;
  }
  const size_t drawn = backlog_.size() - rest.size();
  backlog_.erase(0, drawn);
  lines_from_ -= std::min(lines_from_, drawn);
  text_from_ -= std::min(text_from_, drawn);
  is_behind_ = is_behind_ && !backlog_.empty();
  return backlog_.empty();
}

std::string Screen::render() {
  if (frozen_) return *frozen_;
  if (!is_behind_) draw(std::chrono::hours(1));
  const VTermScreen* screen = ::vterm_obtain_screen(terminal());
  std::string shown;
  std::string cells(columns_ * VTERM_MAX_CHARS_PER_CELL * 4, '\0');
  for (int row = 0; std::cmp_less(row, rows_); ++row) {
    const VTermRect area{
        .start_row = row, .end_row = row + 1, .start_col = 0, .end_col = static_cast<int>(columns_)};
    const std::string_view line =
        std::string_view(cells).substr(0, ::vterm_screen_get_text(screen, cells.data(), cells.size(), area));
    shown.append(line.substr(0, line.find_last_not_of(' ') + 1)).push_back('\n');
  }
  shown.resize(shown.find_last_not_of('\n') + 1);
  return shown;
}

void Screen::freeze() {
  skip_scrolled_text();
  // What is left of a flood is drawn only if someone looks.
  if ((terminal_ || backlog_.size() > 16 * kib) && draw(freeze_time)) {
    frozen_ = render();
    terminal_.reset();
  }
  backlog_.shrink_to_fit();
}

size_t Screen::memory_bytes() const {
  // libvterm has two screens of cells.
  constexpr size_t cell_bytes = 80;
  return backlog_.capacity() + (frozen_ ? frozen_->capacity() : 0) +
         (terminal_ ? rows_ * columns_ * cell_bytes : 0);
}

}  // namespace cordon::commands
