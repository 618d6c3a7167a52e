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

Result<> print_text(const std::string& text, const std::vector<std::string>& warnings) {
  TRY(write_all(STDOUT_FILENO, text + "\n"));
  for (const std::string& warning : warnings) fmt::print(stderr, "Warning: {}\n", visible(warning));
  return {};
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

Result<> print_outcome_json(const tools::Outcome<>& outcome) {
  return print_json(tools::structured_content(outcome));
}

Result<> print_outcome(tools::AnyResult result, bool json) {
  if (json) return print_outcome_json(std::move(result));
  return print_text(join(result.to_text(), "\n"), result->warnings);
}

Printout printout_of(const tools::AnyResult& result) {
  return {tools::to_json_object([&](tools::FieldWriter& out) { result.write_fields(out); }),
          join(result.to_text(), "\n"), result->warnings};
}

Result<> print_out(Printout printout, bool json) {
  const std::vector<std::string>& warnings = printout.warnings;
  if (!json) return print_text(printout.text, warnings);
  boost::json::object whole{{"ok", true}};
  for (boost::json::key_value_pair& field : printout.fields) whole[field.key()] = std::move(field.value());
  if (!warnings.empty()) whole["warnings"] = boost::json::array(warnings.begin(), warnings.end());
  return print_json(whole);
}

}  // namespace cordon::cli
