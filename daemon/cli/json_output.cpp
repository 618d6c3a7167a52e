#include "cli/json_output.h"

#include <unistd.h>

#include <boost/json/serialize.hpp>

#include "base/io.h"
#include "base/text.h"
#include "base/unicode.h"

namespace cordon::cli {
namespace {

std::string json_escape(uint32_t point) {
  if (point < 0x10000) return fmt::format("\\u{:04x}", point);
  return json_escape(0xD800 + ((point - 0x10000) >> 10)) + json_escape(0xDC00 + (point & 0x3FF));
}

}  // namespace

Result<> print_json(const boost::json::object& result) {
  const std::string serialized = to_valid_utf8(boost::json::serialize(result));
  std::string line;
  for (std::string_view rest = serialized; !rest.empty();) {
    const std::string_view character = rest.substr(0, utf8_sequence_length(rest));
    rest.remove_prefix(character.size());
    if (visible(character) == character) {
      line += character;
    } else {
      line += json_escape(code_point_of(character));
    }
  }
  return write_all(STDOUT_FILENO, line + "\n");
}

Result<> print_outcome_json(tools::Outcome outcome) {
  return print_json(tools::to_call_result(std::move(outcome)).at("structuredContent").as_object());
}

Result<> print_outcome(tools::Success success, bool json) {
  if (json) return print_outcome_json(std::move(success));
  TRY(write_all(STDOUT_FILENO, join(success.text, "\n") + "\n"));
  for (const std::string& warning : success.warnings) fmt::print(stderr, "Warning: {}\n", visible(warning));
  return {};
}

}  // namespace cordon::cli
