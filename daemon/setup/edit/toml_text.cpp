// The TOML half of config_text.h.

#include <algorithm>
#include <set>
#include <sstream>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <toml++/toml.h>

#include "base/text.h"
#include "setup/edit/config_text.h"

namespace cordon::setup {
namespace {

Result<toml::table> parse_toml(std::string_view text) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    return fail(Code::unsupported_encoding, "line {}: it is not valid TOML ({})", error.source().begin.line,
                excerpt(error.description()));
  }
}

/// Null where there is nothing.
Result<const toml::node*> find_node(const toml::table& top, Keys keys) {
  const toml::node* node = &top;
  for (const std::string& key : keys) {
    const toml::table* table = node->as_table();
    // Nothing can be added to a table in braces without rewriting it.
    if (table == nullptr || table->is_inline())
      return fail(Code::unsupported_encoding, "line {}: a [table] belongs here", node->source().begin.line);
    node = table->get(key);
    if (node == nullptr) break;
  }
  return node;
}

Result<std::optional<boost::json::value>> find_in_toml(std::string_view text, Keys keys) {
  const toml::table top = TRY(parse_toml(text));
  const toml::node* node = TRY(find_node(top, keys));
  if (node == nullptr) return std::nullopt;
  std::ostringstream as_json;
  as_json << toml::json_formatter(*node);
  boost::json::error_code error;
  return std::optional(boost::json::parse(as_json.str(), error));
}

/// Adds the numbers, from 1, of the lines that a value takes. A table starts at its header, or else at the
/// first line that implies it.
void add_lines_of(const toml::node& node, std::set<size_t>& lines) {
  const toml::table* table = node.as_table();
  const toml::array* tables = node.is_array_of_tables() ? node.as_array() : nullptr;
  if (table != nullptr && !table->is_inline()) {
    lines.insert(node.source().begin.line);
    for (const auto& [key, member] : *table) add_lines_of(member, lines);
  } else if (tables != nullptr && !tables->front().as_table()->is_inline()) {
    for (const toml::node& each : *tables) add_lines_of(each, lines);
  } else {
    for (size_t line = node.source().begin.line; line <= node.source().end.line; ++line) lines.insert(line);
  }
}

Result<std::string> erase_in_toml(std::string_view text, Keys keys) {
  const toml::table top = TRY(parse_toml(text));
  const toml::node* node = TRY(find_node(top, keys));
  if (node == nullptr) return std::string(text);
  const std::vector<std::string_view> lines = split(text, '\n');
  std::set<size_t> removed;
  add_lines_of(*node, removed);
  if (const size_t first = *removed.begin(); first > 1 && trim(lines.at(first - 2)).empty())
    removed.insert(first - 1);
  std::string rest;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (!removed.contains(i + 1)) rest.append(lines[i]).append(i + 1 < lines.size() ? "\n" : "");
  }
  return rest;
}

std::string toml_value(const boost::json::value& value) {
  if (const boost::json::array* list = value.if_array()) {
    std::vector<std::string> items;
    std::ranges::transform(*list, std::back_inserter(items), toml_value);
    return "[" + join(items, ", ") + "]";
  }
  // A JSON string is a valid TOML string, except that TOML wants DEL escaped.
  return replaced(boost::json::serialize(value), "\x7f", "\\u007f");
}

Result<std::string> set_in_toml(std::string_view old, Keys keys, const boost::json::value& value) {
  std::string text = TRY(erase_in_toml(old, keys));
  const std::string_view line_end = line_end_of(old);
  text += fmt::format("{}[{}]{}", gap_after(text), join(keys, "."), line_end);
  for (const auto& [key, member] : value.as_object())
    text += fmt::format("{} = {}{}", std::string_view(key), toml_value(member), line_end);
  TRY(parse_toml(text));
  return text;
}

}  // namespace

const ConfigFormat toml_format{find_in_toml, set_in_toml, erase_in_toml};

}  // namespace cordon::setup
