// Single code points in UTF-8.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cordon {

/// The code point of one well-formed UTF-8 sequence.
inline char32_t code_point_of(std::string_view sequence) {
  const auto lead = static_cast<unsigned char>(sequence[0]);
  char32_t point = sequence.size() == 1 ? lead : lead & (0x7FU >> sequence.size());
  for (const char byte : sequence.substr(1)) point = point << 6 | (byte & 0x3F);
  return point;
}

inline void append_code_point(char32_t point, std::string& utf8) {
  if (point < 0x80) {
    utf8 += static_cast<char>(point);
    return;
  }
  const int continuations = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  utf8 += static_cast<char>((0xFF80U >> continuations) | point >> (6 * continuations));
  for (int i = continuations - 1; i >= 0; --i) utf8 += static_cast<char>(0x80 | (point >> (6 * i) & 0x3F));
}

inline bool is_ascii(std::string_view text) {
  unsigned char bits = 0;
  for (const char byte : text) bits |= static_cast<unsigned char>(byte);
  return bits < 0x80;
}

}  // namespace cordon
