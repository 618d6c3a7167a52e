// The whole screen, through ncurses.

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace cordon::watch {

enum class Style { plain, faint, strong, good, bad, notice, accent };

struct Span {
  std::string text;
  Style style = Style::plain;
};

struct Line {
  std::vector<Span> spans;
  /// At the right edge. It takes its room from `spans`.
  Span right;
  /// In reverse video, across the screen.
  bool is_bar = false;
};

struct Size {
  size_t rows = 0;
  size_t columns = 0;
};

struct Key {
  enum class Kind { character, up, down, page_up, page_down, home, end, enter, backspace, escape, other };

  Kind kind = Kind::other;
  char32_t character = 0;
};

/// The bytes at the start of valid UTF-8 that fit in `columns`.
size_t fitting_bytes(std::string_view text, size_t columns);

/// Destroying it gives the terminal back as it was.
class Terminal {
 public:
  static Result<std::unique_ptr<Terminal>> open();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  Size size() const;
  /// One line for each row. Any text is safe: control characters are shown as escapes, and nothing leaves its
  /// row.
  void draw(const std::vector<Line>& lines);
  /// It never waits.
  std::optional<Key> next_key();
  void ring();

 private:
  struct Screen;
  explicit Terminal(std::unique_ptr<Screen> screen);

  std::unique_ptr<Screen> screen_;
};

}  // namespace cordon::watch
