// The JSON half of config_text.h.

#include <algorithm>
#include <vector>

#include <boost/json/parse.hpp>
#include <boost/json/parser.hpp>
#include <boost/json/serialize.hpp>

#include "base/text.h"
#include "ops/formats/json_comments.h"
#include "setup/edit/config_text.h"

namespace cordon::setup {
namespace {

namespace json = boost::json;

constexpr json::parse_options lenient_json{.max_depth = 200, .allow_trailing_commas = true};
constexpr size_t nowhere = std::string_view::npos;

/// How a value is laid out. Without a `line_end` it is on one line.
struct Layout {
  std::string_view line_end;
  std::string indent;
  std::string_view step;
};

std::string lay_out(const json::value& value, const Layout& outer) {
  if (!value.is_structured()) return json::serialize(value);
  const json::array* list = value.if_array();
  const bool is_flat = list != nullptr && std::ranges::none_of(*list, &json::value::is_structured);
  const Layout inner{is_flat ? "" : outer.line_end, outer.indent + std::string(outer.step), outer.step};
  std::vector<std::string> items;
  if (list != nullptr) {
    for (const json::value& item : *list) items.push_back(lay_out(item, inner));
  } else {
    for (const auto& [key, member] : value.get_object())
      items.push_back(json::serialize(key) + ": " + lay_out(member, inner));
  }
  const std::string_view brackets = list != nullptr ? "[]" : "{}";
  if (items.empty() || inner.line_end.empty()) return brackets[0] + join(items, ", ") + brackets[1];
  const std::string next_line = std::string(inner.line_end) + inner.indent;
  return fmt::format("{}{}{}{}{}{}", brackets[0], next_line, join(items, "," + next_line), outer.line_end,
                     outer.indent, brackets[1]);
}

/// JavaScript can write half of a surrogate pair as an escape, which Boost.JSON refuses. This masks such
/// escapes without moving any byte.
std::string without_surrogates(std::string_view text) {
  std::string plain(text);
  for (size_t at = plain.find('\\'); at != nowhere && at + 2 < plain.size(); at = plain.find('\\', at + 2)) {
    if (plain[at + 1] == 'u' && (plain[at + 2] == 'd' || plain[at + 2] == 'D')) plain[at + 2] = '0';
  }
  return plain;
}

json::value value_of(std::string_view text) {
  json::error_code error;
  json::value value = json::parse(text, error, {}, lenient_json);
  return error ? json::parse(without_surrogates(text), error, {}, lenient_json) : value;
}

/// A member of an object or an item of a list, as offsets.
struct Item {
  std::string key;
  size_t start = 0;
  size_t value = 0;
  size_t end = 0;
  size_t comma = nowhere;
};

struct Container {
  size_t open = 0;
  size_t close = 0;
  std::vector<Item> items;
};

/// Where a walk along some keys ended.
struct Reached {
  Container container;
  /// The item for the last key. Nothing if `missing` has any.
  std::optional<size_t> index;
  Keys missing;
};

/// Boost.JSON checks the text and reads values, but gives no offsets. This finds them once the text is valid.
class JsonText {
 public:
  explicit JsonText(std::string_view text) : text_(text), bare_(formats::with_comments_blanked(text)) {}

  bool is_blank() const { return skip_blank(0) == text_.size(); }

  Result<Reached> walk(Keys keys) const {
    const std::string checked = without_surrogates(bare_) + "\n";
    json::parser parser({}, lenient_json);
    json::error_code error;
    const size_t stop = parser.write(checked, error);
    if (error) return fault_at(stop, "it is not valid JSON (" + error.message() + ")");
    for (size_t at = skip_blank(0);; keys = keys.subspan(1)) {
      const bool wants_list = keys.front() == list_end || parse_integer<size_t>(keys.front());
      if (char_at(at) != (wants_list ? '[' : '{'))
        return fault_at(at, wants_list ? "a list belongs here" : "an object belongs here");
      Reached reached{read_container(at)};
      // Of two members with one name, the later counts.
      for (size_t i = 0; i < reached.container.items.size(); ++i) {
        if (reached.container.items[i].key == keys.front()) reached.index = i;
      }
      if (!reached.index) reached.missing = keys;
      if (!reached.index || keys.size() == 1) return reached;
      at = reached.container.items[*reached.index].value;
    }
  }

  json::value read(const Item& item) const {
    return value_of(bare_.substr(item.value, item.end - item.value));
  }

  std::string replaced(const Item& item, const json::value& value) const {
    return std::string(text_).replace(item.value, item.end - item.value, lay_out(value, layout_of(item)));
  }

  /// `label` is the key and its colon, or empty in a list.
  std::string appended(const Container& container, const std::string& label, const json::value& value) const {
    std::string text(text_);
    const size_t at = text_.find_last_not_of(" \t\r\n", container.close - 1) + 1;
    const std::string line_end(line_end_of(text_));
    if (container.items.empty()) {
      const std::string outer(indent_at(container.open));
      const Layout layout{line_end, outer + std::string(step()), step()};
      const bool closes_below = text_.substr(at, container.close - at).contains('\n');
      return text.insert(at, line_end + layout.indent + label + lay_out(value, layout) +
                                 (closes_below ? "" : line_end + outer));
    }
    const Item& last = container.items.back();
    const Layout layout = layout_of(last);
    if (layout.line_end.empty()) return text.insert(last.end, ", " + label + lay_out(value, layout));
    text.insert(
        at, line_end + layout.indent + label + lay_out(value, layout) + (last.comma == nowhere ? "" : ","));
    return last.comma == nowhere ? text.insert(last.end, ",") : text;
  }

  /// The reverse of appended().
  std::string without(const Container& container, size_t index) const {
    const Item& item = container.items[index];
    std::string text(text_);
    if (item.comma != nowhere) text.erase(item.comma, 1);
    size_t from = text_.find_last_not_of(" \t", item.start - 1) + 1;
    if (text_[from - 1] == '\n') {
      // The line above may end in a comment, so nothing may move up to it.
      const bool ends_line =
          trim(std::string_view(text).substr(item.end, text.find('\n', item.end) - item.end)).empty();
      from = !ends_line ? item.start : text_[from - 2] == '\r' ? from - 2 : from - 1;
    }
    text.erase(from, item.end - from);
    if (item.comma == nowhere && index > 0) text.erase(container.items[index - 1].comma, 1);
    const size_t inside = container.open + 1;
    const size_t length = container.close - inside - (text_.size() - text.size());
    return trim(std::string_view(text).substr(inside, length)).empty() ? text.erase(inside, length) : text;
  }

 private:
  char char_at(size_t at) const { return at < text_.size() ? text_[at] : '\0'; }

  std::unexpected<Error> fault_at(size_t at, std::string_view what) const {
    const std::string_view before = text_.substr(0, std::min(at, text_.find_last_not_of(" \t\r\n")));
    return fail(Code::unsupported_encoding, "line {}: {}", std::ranges::count(before, '\n') + 1, what);
  }

  size_t skip_blank(size_t at) const {
    return std::min(bare_.find_first_not_of(" \t\r\n", at), bare_.size());
  }

  size_t skip_value(size_t at) const {
    for (size_t depth = 0; at < text_.size(); at = skip_blank(at)) {
      const char first = text_[at++];
      if (first == '"') {
        while (at < text_.size() && text_[at] != '"') at += text_[at] == '\\' ? 2 : 1;
        ++at;
      } else if (first == '{' || first == '[') {
        ++depth;
      } else if (first == '}' || first == ']') {
        --depth;
      } else if (depth == 0) {
        at = bare_.find_first_of(" ,]}\t\r\n", at);
      }
      if (depth == 0) break;
    }
    return std::min(at, text_.size());
  }

  Container read_container(size_t open) const {
    Container container{.open = open};
    size_t at = skip_blank(open + 1);
    while (at < text_.size() && text_[at] != '}' && text_[at] != ']') {
      Item item{.key = std::to_string(container.items.size()), .start = at, .value = at};
      if (text_[open] == '{') {
        const size_t key_end = skip_value(at);
        const json::value key = value_of(text_.substr(at, key_end - at));
        item.key = key.is_string() ? std::string_view(key.get_string()) : "";
        item.value = skip_blank(skip_blank(key_end) + 1);
      }
      item.end = skip_value(item.value);
      at = skip_blank(item.end);
      if (char_at(at) == ',') at = skip_blank((item.comma = at) + 1);
      container.items.push_back(std::move(item));
    }
    container.close = at;
    return container;
  }

  std::string_view indent_at(size_t at) const {
    const size_t start = text_.rfind('\n', at) + 1;
    return text_.substr(start, text_.find_first_not_of(" \t", start) - start);
  }

  bool starts_line(size_t at) const { return text_.rfind('\n', at) + 1 + indent_at(at).size() == at; }

  /// The indentation of the first member.
  std::string_view step() const {
    const size_t first = skip_blank(skip_blank(0) + 1);
    return starts_line(first) && !indent_at(first).empty() ? indent_at(first) : "  ";
  }

  Layout layout_of(const Item& item) const {
    if (!starts_line(item.start)) return {};
    return {line_end_of(text_), std::string(indent_at(item.start)), step()};
  }

  std::string_view text_;
  /// The same without comments, at the same offsets.
  std::string bare_;
};

Result<std::optional<json::value>> find_in_json(std::string_view text, Keys keys) {
  const JsonText document(text);
  if (document.is_blank()) return std::nullopt;
  const Reached reached = TRY(document.walk(keys));
  if (!reached.index) return std::nullopt;
  return std::optional(document.read(reached.container.items[*reached.index]));
}

Result<std::string> set_in_json(std::string_view text, Keys keys, const json::value& value) {
  const JsonText document(text);
  if (document.is_blank()) {
    const std::string_view line_end = line_end_of(text);
    return set_in_json(
        fmt::format("{}{}{{}}{}", text, text.empty() || text.ends_with('\n') ? "" : line_end, line_end), keys,
        value);
  }
  const Reached reached = TRY(document.walk(keys));
  if (reached.index) return document.replaced(reached.container.items[*reached.index], value);
  json::value wrapped = value;
  for (size_t i = reached.missing.size() - 1; i > 0; --i) {
    json::value outer;
    (reached.missing[i] == list_end ? outer.emplace_array().emplace_back(nullptr)
                                    : outer.emplace_object()[reached.missing[i]]) = std::move(wrapped);
    wrapped = std::move(outer);
  }
  const std::string_view key = reached.missing.front();
  return document.appended(reached.container,
                           text[reached.container.open] == '[' ? "" : json::serialize(key) + ": ", wrapped);
}

Result<std::string> erase_in_json(std::string_view text, Keys keys) {
  const JsonText document(text);
  if (document.is_blank()) return std::string(text);
  const Reached reached = TRY(document.walk(keys));
  return reached.index ? document.without(reached.container, *reached.index) : std::string(text);
}

}  // namespace

const ConfigFormat json_format{find_in_json, set_in_json, erase_in_json};

bool needs_lenient_json(std::string_view text) {
  json::error_code error;
  json::parse(without_surrogates(text), error, {}, {.max_depth = lenient_json.max_depth});
  return error && !value_of(formats::with_comments_blanked(text)).is_null();
}

std::string pretty_json(const json::value& value) {
  return lay_out(value, {"\n", "", "  "}) + "\n";
}

}  // namespace cordon::setup
