#include "ops/formats/yaml_builder.h"

#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>

#include "base/text.h"
#include "base/unicode.h"
#include "ops/formats/yaml_schema.h"

namespace cordon::formats {
namespace {

constexpr size_t max_expanded_bytes = 8 * max_yaml_bytes;
constexpr size_t max_duplicates = 10'000;

/// `source` without the anchor, tag and comments that come before a node's content.
std::string_view after_properties(std::string_view source) {
  while (!source.empty() && std::string_view("&!# \t\n").contains(source[0])) {
    const size_t end = source[0] == '#' ? source.find('\n') : source.find_first_of(" \t\n,]}");
    source.remove_prefix(std::clamp<size_t>(end, 1, source.size()));
  }
  return source;
}

bool quote_is_closed(std::string_view source) {
  const char quote = source[0];
  for (size_t i = 1; i < source.size(); ++i) {
    const bool escapes = quote == '"' ? source[i] == '\\' : source.substr(i).starts_with("''");
    if (escapes) {
      ++i;
    } else if (source[i] == quote) {
      return true;
    }
  }
  return false;
}

/// yaml-cpp gives the escapes \_ and \N as single Latin-1 bytes.
std::string mended_scalar(std::string_view value) {
  if (is_ascii(value)) return std::string(value);
  std::string text;
  while (!value.empty()) {
    const size_t length = utf8_sequence_length(value);
    text += value.substr(0, length);
    if (length == 0) {
      append_code_point(value[0] == hidden_question_mark ? '?' : value[0] & 0xFF, text);
    }
    value.remove_prefix(std::max<size_t>(length, 1));
  }
  return text;
}

}  // namespace

size_t YamlBuilder::line_of(const YAML::Mark& mark) const {
  // A mark at the very end is on the line after the last.
  return line_offset_ + std::max(mark.line - (source_at(mark).empty() ? 1 : 0), 1);
}

std::string_view YamlBuilder::source_at(const YAML::Mark& mark) const {
  return source_.substr(std::min(static_cast<size_t>(mark.pos), source_.size()));
}

void YamlBuilder::refuse(const YAML::Mark& mark, std::string code, std::string message) const {
  throw YamlRefusal{{.line = line_of(mark), .code = std::move(code), .message = std::move(message)}};
}

void YamlBuilder::OnDocumentStart(const YAML::Mark& mark) {
  // yaml-cpp takes whatever follows a whole value for another document, and a stray comma for endless ones.
  if (!root_) return;
  refuse(
      mark, "YAML_SYNTAX",
      "Unexpected text after the document's value. Check the indentation, or start a new document with ---.");
}

void YamlBuilder::check_indentation(const YAML::Mark& mark) const {
  if (open_.empty() || open_.back().flow || mark.column <= 0 || mark.column > mark.pos) return;
  if (static_cast<size_t>(mark.pos) >= source_.size() || source_[mark.pos - mark.column] != '\t') return;
  refuse(mark, "YAML_SYNTAX", "The line is indented with a tab. YAML allows only spaces.");
}

YamlBuilder::Built YamlBuilder::begin(YamlType type, const YAML::Mark& mark, const std::string& tag,
                                      size_t bytes) {
  Built built{.node = {.type = type, .line = line_of(mark)}, .size = {1, bytes + tag.size()}};
  if (tag != "?" && tag != "!") built.node.tag = tag;
  usage_.bytes += built.size.bytes;
  if (++usage_.nodes > max_yaml_nodes || usage_.bytes > max_expanded_bytes) {
    refuse(mark, "YAML_TOO_COMPLEX",
           fmt::format("The file holds more than {} values or {} MiB of text, so the rest was not checked.",
                       max_yaml_nodes, max_expanded_bytes / mib));
  }
  return built;
}

void YamlBuilder::OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) {
  Built built = begin(YamlType::null, mark, "", 0);
  if (!open_.empty()) {
    const Open& parent = open_.back();
    if (parent.flow && !parent.awaits_value() && source_at(mark).starts_with(',')) {
      refuse(mark, "YAML_SYNTAX", "A comma has no value before it.");
    }
    if (parent.awaits_value()) {
      // For a key with no colon, yaml-cpp makes up a value at the key's own place.
      const bool made_up = !parent.flow && mark.pos == parent.key_start && !source_at(mark).starts_with('?');
      if (made_up && parent.keys.back().type != YamlType::null) {
        refuse(mark, "YAML_SYNTAX", "Expected \"key: value\", with a space after the colon.");
      }
      built.node.line = parent.keys.back().line;
    }
  }
  add(std::move(built), anchor, mark.pos);
}

void YamlBuilder::OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) {
  const auto found = anchors_.find(anchor);
  if (found == anchors_.end()) {
    refuse(mark, "YAML_ALIAS_EXPANSION", "The alias is inside the value that it names, so it never ends.");
  }
  check_indentation(mark);
  Built built = found->second;
  usage_.nodes += built.size.nodes;
  usage_.bytes += built.size.bytes;
  if (usage_.nodes > max_yaml_nodes || usage_.bytes > max_expanded_bytes) {
    refuse(mark, "YAML_ALIAS_EXPANSION",
           fmt::format("Aliases expand the file to more than {} values or {} MiB of text.", max_yaml_nodes,
                       max_expanded_bytes / mib));
  }
  if (open_.size() + built.height > max_yaml_depth) {
    refuse(mark, "YAML_TOO_DEEP", fmt::format("The alias nests values more than {} deep.", max_yaml_depth));
  }
  built.node.line = line_of(mark);
  add(std::move(built), YAML::NullAnchor, mark.pos);
}

void YamlBuilder::OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                           const std::string& value) {
  check_indentation(mark);
  const std::string_view content = after_properties(source_at(mark));
  const bool in_quotes = content.starts_with('"') || content.starts_with('\'');
  if (in_quotes && !quote_is_closed(content)) {
    refuse(mark, "YAML_SYNTAX", "The quote that opens here is never closed.");
  }
  Built built = begin(YamlType::string, mark, tag, value.size());
  built.node.quoted = tag == "!" || in_quotes || content.starts_with('|') || content.starts_with('>');
  built.node.text = mended_scalar(value);
  built.node.type = scalar_type(built.node.text, built.node.tag, built.node.quoted);
  add(std::move(built), anchor, mark.pos);
}

void YamlBuilder::OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                                  YAML::EmitterStyle::value style) {
  open(YamlType::sequence, mark, tag, anchor, style != YAML::EmitterStyle::Block);
}

void YamlBuilder::OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                             YAML::EmitterStyle::value style) {
  open(YamlType::map, mark, tag, anchor, style != YAML::EmitterStyle::Block);
}

void YamlBuilder::open(YamlType type, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       bool flow) {
  check_indentation(mark);
  if (open_.size() == max_yaml_depth) {
    refuse(mark, "YAML_TOO_DEEP", fmt::format("Values are nested more than {} deep.", max_yaml_depth));
  }
  open_.push_back({.built = begin(type, mark, tag, 0), .anchor = anchor, .flow = flow, .start = mark.pos});
}

void YamlBuilder::close() {
  Open last = std::move(open_.back());
  open_.pop_back();
  std::ranges::move(last.values, std::back_inserter(last.keys));
  last.built.node.children = std::make_shared<const std::vector<YamlNode>>(std::move(last.keys));
  ++last.built.height;
  add(std::move(last.built), last.anchor, last.start);
}

void YamlBuilder::add(Built built, YAML::anchor_t anchor, int start) {
  if (anchor != YAML::NullAnchor) anchors_[anchor] = built;
  if (open_.empty()) {
    root_ = std::move(built.node);
    return;
  }
  Open& parent = open_.back();
  parent.built.size.nodes += built.size.nodes;
  parent.built.size.bytes += built.size.bytes;
  parent.built.height = std::max(parent.built.height, built.height);
  if (parent.built.node.type == YamlType::sequence || parent.awaits_value()) {
    parent.values.push_back(std::move(built.node));
    return;
  }
  // Comparing a collection reads all of it, once for each key that it lies in.
  if (!built.node.is_scalar()) {
    usage_.nodes += built.size.nodes;
    usage_.bytes += built.size.bytes;
  }
  note_key(parent, built.node);
  parent.key_start = start;
  parent.keys.push_back(std::move(built.node));
}

void YamlBuilder::note_key(Open& map, const YamlNode& key) {
  const auto [first, is_new] = map.key_lines.try_emplace(key_identity(key), key.line);
  if (is_new || file_.findings.size() >= max_duplicates) return;
  const std::string name = key.text.empty() ? "This key" : "The key \"" + excerpt(key.text, 80) + "\"";
  file_.findings.push_back({.line = key.line,
                            .code = "YAML_DUPLICATE_KEY",
                            .message = fmt::format("{} is already set on line {}.", name, first->second)});
}

}  // namespace cordon::formats
