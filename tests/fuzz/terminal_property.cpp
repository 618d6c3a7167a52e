#include <algorithm>
#include <string>

#include "base/text.h"
#include "commands/terminal/cleaner.h"
#include "commands/terminal/screen.h"
#include "property.h"
#include "targets.h"

namespace cordon::fuzz {
namespace {

constexpr size_t terminal_rows = 5;
constexpr size_t terminal_columns = 12;
constexpr std::string_view kept_controls("\n\t\0", 3);

struct Cleaned {
  std::string text;
  /// Otherwise some text was given up before the end, and how much depends on the pieces.
  bool was_all_held_back = false;
};

Cleaned clean(const std::vector<std::string_view>& pieces, bool wraps, bool flushes_each) {
  Cleaned cleaned;
  commands::Cleaner cleaner(terminal_columns, wraps, [&](std::string_view text) {
    require_printable(text, kept_controls);
    cleaned.text += text;
  });
  commands::EscapeParser parser;
  for (const std::string_view piece : pieces) {
    parser.feed(piece, cleaner);
    if (flushes_each) cleaner.flush();
  }
  parser.finish(cleaner);
  cleaned.was_all_held_back = cleaned.text.empty();
  cleaner.flush();
  require_same(cleaner.held_back(), "", "a flush leaves nothing to emit");
  return cleaned;
}

void check_cleaner(std::string_view bytes, bool wraps) {
  const Cleaned whole = clean({bytes}, wraps, false);
  const Cleaned pieced = clean(pieces_of(bytes), wraps, false);
  if (whole.was_all_held_back && pieced.was_all_held_back)
    require_same(whole.text, pieced.text, "the text is the same wherever the pieces end");
  const Cleaned polled = clean(pieces_of(bytes), wraps, true);
  if (std::ranges::all_of(bytes, [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }))
    require_same(polled.text, bytes, "plain text passes once and unchanged");
}

std::string draw(const std::vector<std::string_view>& pieces, bool lf_returns) {
  commands::Screen screen(terminal_rows, terminal_columns, lf_returns, [](std::string_view answer) {
    require(answer.starts_with('\x1b'), "an answer is a control sequence", answer);
    require_printable(answer, "\x1b");
  });
  commands::EscapeParser parser;
  for (const std::string_view piece : pieces) parser.feed(piece, screen);
  parser.finish(screen);
  screen.draw(std::chrono::hours(1));
  std::string shown = screen.render();
  require_printable(shown, "\n");
  require(std::ranges::count(shown, '\n') <= ptrdiff_t{terminal_rows}, "the screen keeps its height", shown);
  screen.freeze();
  require_same(screen.render(), shown, "freezing keeps the screen");
  return shown;
}

}  // namespace

/// The input is what a program wrote to its terminal.
void check_terminal(std::string_view input) {
  for (const bool either : {false, true}) {
    check_cleaner(input, either);
    require_same(draw({input}, either), draw(pieces_of(input), either),
                 "the screen is the same wherever the pieces end");
  }
}

}  // namespace cordon::fuzz
