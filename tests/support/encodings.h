// The encodings in which the tests save their samples.
#pragma once

#include <string_view>
#include <vector>

#include "base/encoding.h"

namespace cordon::support {

/// UTF-8, and each encoding that a byte order mark announces.
inline std::vector<Encoding> self_evident_encodings() {
  using namespace std::string_view_literals;
  std::vector<Encoding> encodings;
  for (const std::string_view mark : {""sv, utf8_mark, "\xFF\xFE"sv, "\xFE\xFF"sv, "\xFF\xFE\0\0"sv})
    encodings.push_back(encoding_of(mark));
  return encodings;
}

}  // namespace cordon::support
