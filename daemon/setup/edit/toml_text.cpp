// The TOML half of config_text.h.

#include <algorithm>
#include <cctype>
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

/// Whether it is a table that has a header or dotted keys, and no braces.
bool is_open_table(const toml::node& node) {
  return node.is_table() && !node.as_table()->is_inline();
}

Result<std::string> erase_in_toml(std::string_view text, Keys keys) {
  const toml::table top = TRY(parse_toml(text));
  const toml::node* node = TRY(find_node(top, keys));
  if (node == nullptr) return std::string(text);
  const std::vector<std::string_view> lines = split(text, '\n');
  std::set<size_t> removed;
  add_lines_of(*node, removed);
  if (const size_t first = *removed.begin();
      is_open_table(*node) && first > 1 && trim(lines.at(first - 2)).empty())
    removed.insert(first - 1);
  std::string rest;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (!removed.contains(i + 1)) rest.append(lines[i]).append(i + 1 < lines.size() ? "\n" : "");
  }
  return rest;
}

std::string toml_string(std::string_view text) {
  // A JSON string is a valid TOML string, except that TOML wants DEL escaped.
  return replaced(boost::json::serialize(boost::json::string_view(text)), "\x7f", "\\u007f");
}

/// On one line.
std::string toml_value(const boost::json::value& value) {
  std::vector<std::string> items;
  if (const boost::json::array* list = value.if_array()) {
    std::ranges::transform(*list, std::back_inserter(items), toml_value);
    return "[" + join(items, ", ") + "]";
  }
  if (const boost::json::object* table = value.if_object()) {
    const auto is_bare = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
    for (const boost::json::key_value_pair& member : *table) {
      const std::string key(member.key());
      items.push_back((!key.empty() && std::ranges::all_of(key, is_bare) ? key : toml_string(key)) + " = " +
                      toml_value(member.value()));
    }
    return "{ " + join(items, ", ") + " }";
  }
  return value.is_string() ? toml_string(value.get_string()) : boost::json::serialize(value);
}

/// A long list goes on several lines.
std::string wrapped_toml_value(const boost::json::value& value, std::string_view line_end) {
  constexpr size_t width = 100;
  std::string text = toml_value(value);
  if (!value.is_array() || text.size() <= width) return text;
  text = "[";
  size_t used = width;
  for (const boost::json::value& item : value.get_array()) {
    const std::string piece = " " + toml_value(item) + ",";
    if (used + piece.size() > width) {
      text.append(line_end).append(" ");
      used = 1;
    }
    text += piece;
    used += piece.size();
  }
  return text.append(line_end) + "]";
}

/// toml++ counts lines and characters from 1.
size_t offset_in_toml(std::string_view text, size_t line, size_t column = 1) {
  size_t at = 0;
  for (; line > 1 && at < text.size(); --line) at = std::min(text.find('\n', at), text.size() - 1) + 1;
  for (; column > 1 && at < text.size(); --column)
    at += std::max<size_t>(utf8_sequence_length(text.substr(at)), 1);
  return at;
}

/// How many lines the file's opening comment has. One that runs into a key or a header belongs to that.
size_t opening_comment_lines(std::string_view text) {
  const std::vector<std::string_view> lines = split(text, '\n');
  const auto after =
      std::ranges::find_if(lines, [](std::string_view line) { return !line.starts_with('#'); });
  if (after == lines.end()) return lines.size();
  if (trim(*after).empty()) return static_cast<size_t>(after - lines.begin());
  return text.starts_with("#:schema") ? 1 : 0;
}

std::string with_toml_table(std::string text, Keys keys, const boost::json::object& table) {
  const std::string line_end(line_end_of(text));
  text += fmt::format("{}[{}]{}", gap_after(text), join(keys, "."), line_end);
  for (const auto& [key, member] : table)
    text += fmt::format("{} = {}{}", std::string_view(key), wrapped_toml_value(member, line_end), line_end);
  return text;
}

/// Adds a key that the text lacks: below its table's header, among the top keys, or in a new table.
Result<std::string> with_toml_key(std::string text, Keys keys, const boost::json::value& value) {
  const toml::table top = TRY(parse_toml(text));
  const std::string line_end(line_end_of(text));
  const auto below = [&](size_t line, std::string_view key) {
    const size_t at = offset_in_toml(text, line + 1);
    return std::string(text).insert(
        at, fmt::format("{}{} = {}{}", at > 0 && text[at - 1] != '\n' ? line_end : "", key, toml_value(value),
                        line_end));
  };
  if (keys.size() == 1) return below(opening_comment_lines(text), keys.front());
  const Keys holder_keys = keys.first(keys.size() - 1);
  if (const toml::node* holder = TRY(find_node(top, holder_keys))) {
    const size_t line = holder->source().begin.line;
    const bool has_header = trim(std::string_view(text).substr(offset_in_toml(text, line))).starts_with('[');
    std::string added = has_header ? below(line, keys.back()) : below(line - 1, join(keys, "."));
    if (const auto found = find_in_toml(added, keys); found && *found == value) return added;
    // That was the header of a table inside this one, which has none of its own.
    return below(opening_comment_lines(text), join(keys, "."));
  }
  return with_toml_table(std::move(text), holder_keys, {{keys.back(), value}});
}

Result<std::string> set_in_toml(std::string_view old, Keys keys, const boost::json::value& value) {
  const toml::table top = TRY(parse_toml(old));
  const toml::node* node = TRY(find_node(top, keys));
  std::string text(old);
  if (value.is_object() && keys.size() > 1) {
    text = with_toml_table(TRY(erase_in_toml(old, keys)), keys, value.get_object());
  } else if (node == nullptr || is_open_table(*node) || node->is_array_of_tables()) {
    text = TRY(with_toml_key(TRY(erase_in_toml(old, keys)), keys, value));
  } else {
    const toml::source_region& place = node->source();
    const size_t start = offset_in_toml(old, place.begin.line, place.begin.column);
    text.replace(start, offset_in_toml(old, place.end.line, place.end.column) - start, toml_value(value));
  }
  if (TRY(find_in_toml(text, keys)) == value) return text;
  return fail(Code::unsupported_encoding, "line {}: {} cannot be set in this layout",
              node != nullptr ? node->source().begin.line : 1, join(keys, "."));
}

}  // namespace

const ConfigFormat toml_format{find_in_toml, set_in_toml, erase_in_toml};

}  // namespace cordon::setup
