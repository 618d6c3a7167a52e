#include <string>
#include <vector>

#include "base/text.h"
#include "property.h"
#include "setup/edit/config_text.h"
#include "setup/edit/record.h"
#include "setup/guidance/section.h"
#include "targets.h"

namespace cordon::fuzz {
namespace {

using setup::ConfigFormat;
using Path = std::vector<std::string>;

template <class T>
bool is_read(const Result<T>& result) {
  if (!result)
    require(result.error().message.starts_with("line "), "an error has its line", result.error().message);
  return result.has_value();
}

/// What the text has around the entry.
std::vector<std::optional<boost::json::value>> neighbours_in(const ConfigFormat& format,
                                                             std::string_view text) {
  std::vector<std::optional<boost::json::value>> values;
  for (const Path& keys :
       {Path{"model"}, Path{"hooks"}, Path{"mcpServers", "a"}, Path{"mcpServers", "other"}})
    values.push_back(format.find(text, keys).value());
  return values;
}

void check_entry(const ConfigFormat& format, std::string_view text) {
  const Path keys{"mcpServers", "cordon"};
  const auto before = format.find(text, keys);
  if (!is_read(before)) return;
  const boost::json::value entry = boost::json::object{{"command", utf8_prefix(text, 12)}};
  const auto with = format.set(text, keys, entry);
  if (!is_read(with)) return;
  require(format.find(*with, keys).value() == entry, "an entry reads back", *with);
  require(neighbours_in(format, *with) == neighbours_in(format, text), "setting keeps the rest", *with);
  const std::string without = format.erase(*with, keys).value();
  require(neighbours_in(format, without) == neighbours_in(format, text), "erasing keeps the rest", without);
  require(*before || !format.find(without, keys).value(), "what is erased is gone", without);
  const setup::Trace trace = setup::trace_on(std::nullopt, std::string(text), *with);
  require(setup::trace_back(trace, *with) == text, "a trace leads back to the bytes");
}

void check_toml_key(std::string_view text, const Path& keys) {
  const ConfigFormat& format = setup::toml_format;
  const auto with = format.set(text, keys, false);
  if (!is_read(with)) return;
  require(format.find(*with, keys).value() == false, "a key reads back", *with);
  const auto around = [&](std::string_view in) {
    return std::pair(format.find(in, Path{"model"}).value(), format.find(in, Path{"mcpServers"}).value());
  };
  require(around(*with) == around(text), "setting a key keeps the rest", *with);
}

void check_list(std::string_view text) {
  const ConfigFormat& format = setup::json_format;
  const Path list{"hooks", "Start"};
  const auto with = format.set(text, Path{"hooks", "Start", "-"}, 7);
  if (!is_read(with)) return;
  const boost::json::value before = format.find(text, list).value().value_or(boost::json::array());
  const Path last{"hooks", "Start", std::to_string(before.as_array().size())};
  require(format.find(*with, last).value() == 7, "an item goes last", *with);
  require(format.find(format.erase(*with, last).value(), list).value() == before, "a list is as it was",
          *with);
}

void check_section(std::string_view text) {
  const std::string body = "- A rule\n  ```\n";
  const auto with = setup::with_section(text, body);
  if (!is_read(with)) return;
  require(setup::read_section(*with).value() == body, "a section reads back", *with);
  require_same(trim(setup::without_section(*with).value()), trim(setup::without_section(text).value()),
               "a section changes nothing outside it");
}

}  // namespace

void check_config(std::string_view input) {
  const std::string text = to_valid_utf8(input);
  if (text.contains('\0') || text.starts_with("\xEF\xBB\xBF")) return;
  check_entry(setup::json_format, text);
  check_entry(setup::toml_format, text);
  check_toml_key(text, {"sandbox_mode"});
  check_toml_key(text, {"features", "shell_tool"});
  check_list(text);
  check_section(text);
}

}  // namespace cordon::fuzz
