#include "ops/formats/json_comments.h"

#include <algorithm>

namespace cordon::formats {

std::string with_comments_blanked(std::string_view json) {
  std::string blanked(json);
  bool is_in_string = false;
  for (size_t at = 0; at < json.size();) {
    const std::string_view opening = json.substr(at, 2);
    if (is_in_string || (opening != "//" && opening != "/*")) {
      if (json[at] == '"') is_in_string = !is_in_string;
      at += is_in_string && json[at] == '\\' ? 2 : 1;
      continue;
    }
    const size_t close = opening == "//" ? json.find_first_of("\r\n", at) : json.find("*/", at + 2);
    if (opening == "/*" && close == std::string_view::npos) break;
    const size_t end = opening == "//" ? std::min(close, json.size()) : close + 2;
    blanked.replace(at, end - at, end - at, ' ');
    at = end;
  }
  return blanked;
}

}  // namespace cordon::formats
