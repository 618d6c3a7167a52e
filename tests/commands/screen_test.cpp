#include "commands/terminal/screen.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "noise.h"

namespace cordon::commands {
namespace {

struct DrawnTerminal {
  explicit DrawnTerminal(bool lf_returns = false)
      : screen(4, 10, lf_returns, [this](std::string_view bytes) { answers += bytes; }) {}

  std::string draw(std::string_view bytes) {
    parser.feed(bytes, screen);
    screen.draw(std::chrono::hours(1));
    return screen.render();
  }

  std::string answers;
  EscapeParser parser;
  Screen screen;
};

std::string times(std::string_view text, size_t count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

TEST(Screen, DrawsWhatAFullScreenProgramWrites) {
  DrawnTerminal terminal;
  EXPECT_EQ(terminal.draw("shell"), "shell");
  EXPECT_EQ(terminal.draw("\x1b[?1049h\x1b[H\x1b[2J\x1b[7m日本\x1b[m\x1b[3;4H-\x1b[2b\x1b(0q\x1b(B"),
            "日本\n\n   ---─");
  EXPECT_TRUE(terminal.screen.full_screen());
  EXPECT_EQ(terminal.draw("\x1b[?1049l"), "shell");
  EXPECT_FALSE(terminal.screen.full_screen());
}

TEST(Screen, ReturnsToTheFirstColumnOnALineFeedOnlyWhereTheTerminalAddsNoCarriageReturn) {
  EXPECT_EQ(DrawnTerminal(true).draw("a\nb"), "a\nb");
  EXPECT_EQ(DrawnTerminal(false).draw("a\nb"), "a\n b");
}

TEST(Screen, AnswersQueriesAndNotTheirEcho) {
  DrawnTerminal terminal;
  terminal.draw("one\r\ntwo\x1b[6n\x1b[5n\x1b[c\x1b[>c\x1b[18t");
  const std::string answers = "\x1b[2;4R\x1b[0n\x1b[?1;2c\x1b[>0;100;0c\x1b[8;4;10t";
  EXPECT_EQ(terminal.answers, answers);
  terminal.draw(answers);
  EXPECT_EQ(terminal.answers, answers);
}

TEST(Screen, SkippingScrolledTextChangesNothing) {
  std::string lines = "header\x1b[2;4r\x1b[2H";
  for (int i = 0; i < 30'000; ++i) lines += fmt::format("{}\x1b[K\r\n", i);
  EXPECT_EQ(DrawnTerminal().draw(lines + "end"), "header\n29998\n29999\nend");
  EXPECT_EQ(DrawnTerminal().draw("ab\r\n" + times("0123456789", 50'000) + "012"),
            "0123456789\n0123456789\n0123456789\n012");
}

TEST(Screen, KeepsItsPictureAndLittleElseWhenFrozen) {
  DrawnTerminal terminal(true);
  terminal.parser.feed(times("line\n", 20'000) + "last", terminal.screen);
  terminal.screen.freeze();
  EXPECT_LT(terminal.screen.memory_bytes(), 1000U);
  EXPECT_EQ(terminal.screen.render(), "line\nline\nline\nlast");
}

TEST(Screen, SurvivesOutputThatBreaksLibvterm) {
  for (const std::string& hostile : {"\x1b[" + times("1;", 5000) + "m", std::string("\x1b[5b"),
                                     times("\xC2\x80", 500), "e" + times("\u0301", 300'000),
                                     std::string("\x1b[99999999999;99999999999H\x1b[9;2r\x1b[999@\x1b[999L"),
                                     std::string("\x1b[?7l\x1b[1;10H日本\x1b#6日本\x1b[?69h\x1b[9;1s日本")}) {
    DrawnTerminal terminal;
    terminal.draw(hostile);
    EXPECT_EQ(terminal.draw("\x1b\x63ok"), "ok") << excerpt(hostile);
  }
}

TEST(Screen, SurvivesNoise) {
  for (unsigned seed = 1; seed <= 20; ++seed) {
    DrawnTerminal terminal(seed % 2 == 0);
    EXPECT_TRUE(is_utf8(terminal.draw(terminal_noise(seed, 40'000)))) << seed;
  }
}

}  // namespace
}  // namespace cordon::commands
