#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/encoding.h"

namespace cordon::fuzz {

/// Text from verify::plain_text() as Windows saves it: with CRLF and a byte order mark, in UTF-8 and UTF-16.
inline std::vector<std::string> saved_forms(std::string_view text) {
  std::string with_crlf;
  for (const char c : text) with_crlf += c == '\n' ? std::string("\r\n") : std::string(1, c);
  return {encode_text(with_crlf, encoding_of(utf8_mark)).value(),
          encode_text(with_crlf, encoding_of("\xFE\xFF")).value()};
}

}  // namespace cordon::fuzz
