#pragma once

#include <array>
#include <random>
#include <string>
#include <string_view>

#include <fmt/core.h>

namespace cordon::commands {

/// Terminal output that no sane program would write: every kind of sequence, with numbers in and out of
/// range, between wide, combining and broken characters.
inline std::string terminal_noise(unsigned seed, size_t size) {
  constexpr auto pieces = std::to_array<std::string_view>(
      {"a",         "word ",    "0123456789", "\n",       "\r",          "\r\n",        "\b",       "\t",
       "é",         "日本",     "\u0301",     "\u3099",   "😀",          "\xC2\x9B",    "\xE2\x82", "\xFF",
       "\x1b",      "\x1b\x37", "\x1b\x38",   "\x1bM",    "\x1b\x44",    "\x1b#6",      "\x1b(0",   "\x1b(B",
       "\x1b]0;",   "\a",       "\x1b[?7l",   "\x1b[?7h", "\x1b[?1049h", "\x1b[?1049l", "\x1b[4h",  "\x1b[4l",
       "\x1b[?69h", "\x1b[?6h", "\x1b[6n",    {"\0", 1}});
  constexpr auto numbers =
      std::to_array<std::string_view>({"", "0", "1", "2", "3", "9", "10", "11", "99999999999"});
  std::minstd_rand random(seed);
  const auto pick = [&](const auto& choices) { return choices.at(random() % choices.size()); };
  std::string noise;
  while (noise.size() < size) {
    if (random() % 3 != 0) {
      noise += pick(pieces);
      continue;
    }
    noise += fmt::format("\x1b[{}", pick(numbers));
    for (size_t more = random() % 16 == 0 ? 40 : random() % 2; more > 0; --more) {
      noise += fmt::format(";{}", pick(numbers));
    }
    noise += static_cast<char>('@' + random() % 63);
  }
  return noise;
}

}  // namespace cordon::commands
