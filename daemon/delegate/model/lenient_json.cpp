#include "delegate/model/lenient_json.h"

#include <algorithm>

#include <boost/json/parse.hpp>

#include "base/text.h"

namespace cordon::model {

namespace json = boost::json;

json::value parse_leniently(std::string_view text) {
  json::error_code error;
  // A server may cut a character in two where a token ends.
  return json::parse(to_valid_utf8(text), error, {}, {.max_depth = 24, .allow_trailing_commas = true});
}

const json::value& at(const json::value& value, std::string_view pointer) {
  static const json::value nothing;
  json::error_code error;
  const json::value* found = value.find_pointer(pointer, error);
  return found != nullptr ? *found : nothing;
}

std::string_view text_at(const json::value& value, std::string_view pointer) {
  const json::string* text = at(value, pointer).if_string();
  return text != nullptr ? std::string_view(*text) : "";
}

int64_t count_at(const json::value& value, std::string_view pointer) {
  constexpr int64_t max_counted_tokens = int64_t{1} << 32;
  json::error_code error;
  const auto count = at(value, pointer).to_number<int64_t>(error);
  return error || count > max_counted_tokens ? 0 : std::max<int64_t>(count, 0);
}

}  // namespace cordon::model
