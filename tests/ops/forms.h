#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <gmock/gmock.h>

#include "base/encoding.h"
#include "base/text.h"
#include "support/encodings.h"

namespace cordon::formats {

using Strings = std::vector<std::string>;

/// The same text as other editors save it.
inline Strings saved_forms(std::string_view text) {
  Strings forms;
  const auto lines = split(text, '\n');
  for (const char* ending : {"\n", "\r\n", "\r"}) {
    for (const Encoding& encoding : support::self_evident_encodings())
      forms.push_back(encode_text(join(Strings(lines.begin(), lines.end()), ending), encoding).value());
  }
  return forms;
}

inline std::string repeated(std::string_view text, size_t count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

}  // namespace cordon::formats
