#include "commands/terminal/cleaner.h"

#include <algorithm>
#include <utility>

#include <gtest/gtest.h>

#include "base/text.h"
#include "noise.h"

namespace cordon::commands {
namespace {

struct CleanedTerminal {
  explicit CleanedTerminal(bool wraps = true)
      : cleaner(20, wraps, [this](std::string_view text) { emitted += text; }) {}

  void feed(std::string_view bytes) { parser.feed(bytes, cleaner); }
  /// What a call that returns after these bytes would get.
  std::string deliver(std::string_view bytes) {
    feed(bytes);
    cleaner.flush();
    return std::exchange(emitted, "");
  }

  std::string emitted;
  EscapeParser parser;
  Cleaner cleaner;
};

std::string clean_in_chunks(std::string_view bytes, size_t chunk) {
  CleanedTerminal terminal;
  for (size_t at = 0; at < bytes.size(); at += chunk) terminal.feed(bytes.substr(at, chunk));
  return terminal.deliver("");
}

TEST(Cleaner, GivesWhatAPersonWouldSeeWhereverTheChunksEnd) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases{
      {"one\r\ntwo\r\r\n\tthree  \n", "one\ntwo\n\tthree  \n"},
      {"\x1b[1;31merror\x1b[m\x1b[K: \x1b[38:2::1:2:3mx\x1b(B\a", "error: x"},
      {"\x1b]0;title\aa\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\\x1bPq#0\x1b\\", "alink"},
      {"\x1b]never ended\nnext\n", "\nnext\n"},
      {"\x1b[12\nnext\n", "\nnext\n"},
      {"10%\r50%\r100%\n", "100%\n"},
      {"downloading\r\x1b[Kok\n", "ok\n"},
      {"downloading\r           \rok\r\n", "ok\n"},
      {"abcdef\rXY\n", "XYcdef\n"},
      {"a 1%\nb 1%\n\x1b[2A\x1b[2Ka done\n\x1b[2Kb done\n", "a done\nb done\n"},
      {"kept\nold\nold\n\x1b[2F\x1b[Jnew\n", "kept\nnew\n"},
      {"at \x1b\x37 1%\x1b\x38 9%\n", "at  9%\n"},
      {"b\bbo\bo_\bl_\bd\n", "bold\n"},
      {"> helo\b\x1b[@l\r\n", "> hello\n"},
      {"> heello\x1b[4D\x1b[P\r\n", "> hello\n"},
      {"> 日本\b\b\x1b[K語\r\n", "> 日語\n"},
      {"日本語\rabc\n", "abc 語\n"},
      {"日本\b\b\ba\n", " a本\n"},
      {"a\x1b[3Cb\x1b[9Gc\n", "a   b   c\n"},
      {"01234567890123456789 \rabc\r\n", "01234567890123456789abc\n"},
      {"01234567890123456789\r\nnext", "01234567890123456789\nnext"},
      {"> 234567890123456789abc\x1b[1A\x1b[1G\x1b[0J> short\r\n", "> short\n"},
      {"before\n\x1b[H\x1b[2Jafter\n", "before\nafter\n"},
      {"\x1b[2;1Hone\x1b[2;6Htwo   \x1b[5;1Hthree", "one  two\nthree"},
      {"é日😀\xC2\x9B\n", "é日😀\n"},
      {"caf\xE9 \xE2\x82!\xED\xA0\x80", "caf\uFFFD \uFFFD!\uFFFD"},
      {{"a\0b\0", 4}, {"a\0b\0", 4}},
  };
  for (const auto& [bytes, expected] : cases) {
    for (const size_t chunk : {1, 2, 3, 1000}) {
      EXPECT_EQ(clean_in_chunks(bytes, chunk), expected) << visible(bytes) << " in chunks of " << chunk;
    }
  }
}

TEST(Cleaner, CollapsesAProgressLineWiderThanATerminalThatDoesNotWrap) {
  const std::string wide(50, '#');
  EXPECT_EQ(CleanedTerminal(false).deliver(wide + " 1%\r" + wide + " 9%\n"), wide + " 9%\n");
}

TEST(Cleaner, DeliversAPromptAndDoesNotRepeatItWhenTheLineIsRedrawn) {
  CleanedTerminal terminal;
  EXPECT_EQ(terminal.deliver(">>> "), ">>> ");
  EXPECT_EQ(terminal.cleaner.before_cursor(), ">>> ");
  EXPECT_EQ(terminal.deliver(""), "");
  EXPECT_EQ(terminal.deliver("\r\x1b[K>>> 1\r\x1b[K>>> 1+1\r\n2\r\n>>> "), "1+1\n2\n>>> ");
}

TEST(Cleaner, GivesALineAgainWhenItChangesAfterDelivery) {
  CleanedTerminal terminal;
  EXPECT_EQ(terminal.deliver("start\n10%"), "start\n10%");
  terminal.feed("\r20%\r30%");
  EXPECT_EQ(terminal.cleaner.held_back(), "\n30%");
  EXPECT_EQ(terminal.deliver("\rdone\n"), "\ndone\n");
}

TEST(Cleaner, KeepsHalfACharacterForTheNextDelivery) {
  CleanedTerminal terminal;
  EXPECT_EQ(terminal.deliver("a\xE6\x97"), "a");
  EXPECT_EQ(terminal.deliver("\xA5\xE6"), "日");
  terminal.parser.finish(terminal.cleaner);
  EXPECT_EQ(terminal.deliver(""), "\uFFFD");
}

TEST(Cleaner, HoldsBackABoundedAmountAndLosesNothing) {
  for (const std::string_view unit : {"a line\n", "no newline é "}) {
    CleanedTerminal terminal;
    std::string all;
    std::string delivered;
    for (int i = 0; i < 30'000; ++i) {
      const std::string piece = fmt::format("{}{}", i, unit);
      all += piece;
      terminal.feed(piece);
      if (i % 7001 == 0) delivered += terminal.deliver("");
    }
    EXPECT_LE(terminal.cleaner.held_back().size(), 32U << 10);
    EXPECT_TRUE(delivered + terminal.deliver("") == all) << unit;
  }
}

TEST(Cleaner, MakesCleanTextOfNoise) {
  for (unsigned seed = 1; seed <= 20; ++seed) {
    const std::string noise = terminal_noise(seed, 40'000);
    CleanedTerminal terminal(seed % 2 == 0);
    std::string text;
    for (size_t at = 0; at < noise.size(); at += 9973) text += terminal.deliver(noise.substr(at, 9973));
    EXPECT_TRUE(is_utf8(text)) << seed;
    EXPECT_EQ(text.find_first_of("\x1b\r\b\a"), std::string::npos) << seed;
  }
}

}  // namespace
}  // namespace cordon::commands
