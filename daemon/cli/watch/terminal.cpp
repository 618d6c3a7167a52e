#include "cli/watch/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cstdlib>
#include <cwchar>

#include "base/text.h"
#include "base/unicode.h"

// Last, and without the macros that would rename `erase` and `move`.
#define NCURSES_NOMACROS 1
#define NCURSES_WIDECHAR 1
#include <curses.h>

namespace cordon::watch {
namespace {

constexpr auto special_keys =
    std::to_array<std::pair<wint_t, Key::Kind>>({{KEY_UP, Key::Kind::up},
                                                 {KEY_DOWN, Key::Kind::down},
                                                 {KEY_PPAGE, Key::Kind::page_up},
                                                 {KEY_NPAGE, Key::Kind::page_down},
                                                 {KEY_HOME, Key::Kind::home},
                                                 {KEY_END, Key::Kind::end},
                                                 {KEY_ENTER, Key::Kind::enter},
                                                 {KEY_BACKSPACE, Key::Kind::backspace}});

constexpr auto style_colors = std::to_array<std::pair<Style, short>>({{Style::good, COLOR_GREEN},
                                                                      {Style::bad, COLOR_RED},
                                                                      {Style::notice, COLOR_YELLOW},
                                                                      {Style::accent, COLOR_CYAN}});

struct Glyph {
  wchar_t character = 0;
  size_t columns = 0;
  size_t bytes = 0;
};

/// What the locale cannot print becomes "?". So does whatever has no width, apart from an accent: terminals
/// disagree about those, and the rest of the row would shift.
Glyph first_glyph(std::string_view text) {
  const size_t bytes = std::max<size_t>(utf8_sequence_length(text), 1);
  const auto character = static_cast<wchar_t>(code_point_of(text.substr(0, bytes)));
  const int columns = ::wcwidth(character);
  const bool is_accent = character >= 0x300 && character < 0x370;
  if (columns < 0 || (columns == 0 && !is_accent)) return {L'?', 1, bytes};
  return {character, static_cast<size_t>(columns), bytes};
}

/// Gives the columns that it took.
size_t append_fitting(std::string_view text, size_t room, std::wstring& glyphs) {
  size_t used = 0;
  while (!text.empty()) {
    const Glyph glyph = first_glyph(text);
    if (used + glyph.columns > room) break;
    if (glyph.columns > 0 || used > 0) glyphs += glyph.character;
    used += glyph.columns;
    text.remove_prefix(glyph.bytes);
  }
  return used;
}

}  // namespace

size_t fitting_bytes(std::string_view text, size_t columns) {
  size_t bytes = 0;
  for (size_t used = 0; bytes < text.size();) {
    const Glyph glyph = first_glyph(text.substr(bytes));
    used += glyph.columns;
    if (used > columns) break;
    bytes += glyph.bytes;
  }
  return bytes;
}

struct Terminal::Screen {
  SCREEN* handle = nullptr;
  bool has_color = false;

  /// Gives the columns that it took. A span that does not fit ends in "...".
  size_t put(const Span& span, size_t room, bool is_bar) const {
    constexpr std::string_view cut = "...";
    const bool is_colored = has_color && !is_bar && span.style >= Style::good;
    attr_t attributes = is_bar ? A_REVERSE : span.style == Style::faint ? A_DIM : A_NORMAL;
    if (span.style == Style::strong || span.style == Style::notice) attributes |= A_BOLD;
    wattr_set(stdscr, attributes, is_colored ? static_cast<short>(span.style) : short{0}, nullptr);
    std::string text = visible(span.text);
    if (fitting_bytes(text, room) < text.size() && room > cut.size())
      text = text.substr(0, fitting_bytes(text, room - cut.size())).append(cut);
    std::wstring glyphs;
    const size_t used = append_fitting(text, room, glyphs);
    waddwstr(stdscr, glyphs.c_str());
    return used;
  }
};

Terminal::Terminal(std::unique_ptr<Screen> screen) : screen_(std::move(screen)) {}

Result<std::unique_ptr<Terminal>> Terminal::open() {
  const char* type = std::getenv("TERM");
  if (::isatty(STDIN_FILENO) == 0 || ::isatty(STDOUT_FILENO) == 0 || type == nullptr ||
      std::string_view(type) == "dumb") {
    return fail(
        Code::invalid_argument,
        "`cordon watch` needs a terminal. A script can use `cordon log --follow` and `cordon status`.");
  }
  std::ignore = std::setlocale(LC_CTYPE, "");
  auto screen = std::make_unique<Screen>();
  // A new terminal's own description is often missing, as over ssh, and they all understand xterm's.
  for (const char* each : {type, "xterm-256color"}) {
    if (screen->handle == nullptr) screen->handle = newterm(each, stdout, stdin);
  }
  if (screen->handle == nullptr)
    return fail(Code::not_found, "There is no description of the terminal \"{}\". Install ncurses-base.",
                excerpt(type));
  constexpr int escape_delay_ms = 50;
  raw();
  noecho();
  keypad(stdscr, true);
  nodelay(stdscr, true);
  set_escdelay(escape_delay_ms);
  curs_set(0);
  const char* no_color = std::getenv("NO_COLOR");
  screen->has_color = (no_color == nullptr || *no_color == '\0') && has_colors() && start_color() == OK &&
                      use_default_colors() == OK;
  for (const auto& [style, color] : style_colors) {
    if (screen->has_color) init_pair(static_cast<short>(style), color, -1);
  }
  return std::unique_ptr<Terminal>(new Terminal(std::move(screen)));
}

Terminal::~Terminal() {
  endwin();
  delscreen(screen_->handle);
}

Size Terminal::size() const {
  return {static_cast<size_t>(getmaxy(stdscr)), static_cast<size_t>(getmaxx(stdscr))};
}

void Terminal::draw(const std::vector<Line>& lines) {
  const auto [rows, columns] = size();
  werase(stdscr);
  for (size_t row = 0; row < std::min(rows, lines.size()); ++row) {
    const Line& line = lines[row];
    std::wstring unused;
    const size_t right = append_fitting(visible(line.right.text), columns / 2, unused);
    const size_t left = columns - std::min(columns, right == 0 ? 0 : right + 1);
    wmove(stdscr, static_cast<int>(row), 0);
    size_t used = 0;
    for (const Span& span : line.spans) used += screen_->put(span, left - used, line.is_bar);
    screen_->put({std::string(columns - right - used, ' ')}, columns, line.is_bar);
    screen_->put(line.right, right, line.is_bar);
  }
  wrefresh(stdscr);
}

std::optional<Key> Terminal::next_key() {
  wint_t code = 0;
  const int status = wget_wch(stdscr, &code);
  if (status == ERR) return std::nullopt;
  if (status == KEY_CODE_YES) {
    const auto* const found = std::ranges::find(special_keys, code, &std::pair<wint_t, Key::Kind>::first);
    return Key{found != special_keys.end() ? found->second : Key::Kind::other};
  }
  if (code == '\n' || code == '\r') return Key{Key::Kind::enter};
  if (code == '\b' || code == 0x7F) return Key{Key::Kind::backspace};
  return code == 0x1B ? Key{Key::Kind::escape} : Key{Key::Kind::character, code};
}

void Terminal::ring() {
  beep();
}

}  // namespace cordon::watch
