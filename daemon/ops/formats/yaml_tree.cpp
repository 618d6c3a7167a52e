#include "ops/formats/yaml_tree.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <iterator>
#include <memory>
#include <utility>
#include <vector>

#include "base/crypto.h"
#include "base/text.h"

namespace cordon::formats {
namespace {

constexpr size_t max_expanded_bytes = 8 * max_yaml_bytes;

constexpr std::string_view core_tags = "tag:yaml.org,2002:";

constexpr auto tagged_types = std::to_array<std::pair<std::string_view, YamlType>>({
    {"null", YamlType::null},
    {"bool", YamlType::boolean},
    {"int", YamlType::integer},
    {"float", YamlType::real},
});

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

bool is_digits(std::string_view text, std::string_view digits = "0123456789") {
  return !text.empty() && text.find_first_not_of(digits) == std::string_view::npos;
}

std::string_view without_sign(std::string_view text) {
  return text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
}

bool is_integer(std::string_view text) {
  if (text.starts_with("0x")) return is_digits(text.substr(2), "0123456789abcdefABCDEF");
  if (text.starts_with("0o")) return is_digits(text.substr(2), "01234567");
  return is_digits(without_sign(text));
}

bool is_real(std::string_view text) {
  if (is_one_of(text, {".nan", ".NaN", ".NAN"})) return true;
  text = without_sign(text);
  if (is_one_of(text, {".inf", ".Inf", ".INF"})) return true;
  const size_t exponent = text.find_first_of("eE");
  if (exponent != std::string_view::npos && !is_digits(without_sign(text.substr(exponent + 1)))) return false;
  text = text.substr(0, exponent);
  return text != "." && is_digits(text, "0123456789.") && std::ranges::count(text, '.') <= 1;
}

std::string canonical_scalar(const YamlNode& node) {
  const std::string_view text = std::string_view(node.text).substr(node.text.starts_with('+') ? 1 : 0);
  if (node.type == YamlType::integer) {
    const int base = text.starts_with("0x") ? 16 : text.starts_with("0o") ? 8 : 10;
    const auto value = parse_integer<int64_t>(text.substr(base == 10 ? 0 : 2), base);
    if (value) return std::to_string(*value);
  }
  if (node.type == YamlType::real) {
    double value = 0;
    if (std::from_chars(text.begin(), text.end(), value).ec == std::errc()) return fmt::format("{}", value);
  }
  if (node.type == YamlType::null) return "";
  return node.type == YamlType::string ? node.text : to_lower(text);
}

/// Follows YAML 1.2's core schema. The parser has told nulls apart already.
YamlType scalar_type(std::string_view text, std::string_view tag, bool quoted) {
  for (const auto& [name, type] : tagged_types) {
    if (tag.starts_with(core_tags) && tag.substr(core_tags.size()) == name) return type;
  }
  if (quoted || !tag.empty()) return YamlType::string;
  if (is_one_of(text, {"true", "True", "TRUE", "false", "False", "FALSE"})) return YamlType::boolean;
  if (is_integer(text)) return YamlType::integer;
  return is_real(text) ? YamlType::real : YamlType::string;
}

/// Equal for two keys exactly when YAML counts them as equal, as it does `a` and `"a"`, or `0x10` and `16`.
std::string key_identity(const YamlNode& key) {
  std::string identity(1, static_cast<char>(key.type));
  if (!key.tag.starts_with(core_tags)) identity += key.tag;
  identity += ' ';
  if (key.is_scalar()) return identity + canonical_scalar(key);
  std::vector<std::string> parts;
  for (const YamlNode& item : key.items()) parts.push_back(sha256_hex(key_identity(item)));
  for (size_t i = 0; i < key.keys().size(); ++i) {
    parts.push_back(sha256_hex(key_identity(key.keys()[i])) + sha256_hex(key_identity(key.values()[i])));
  }
  if (key.type == YamlType::map) std::ranges::sort(parts);
  return identity + join(parts, "");
}

bool is_past_limits(YamlSize size) {
  return size.nodes > max_yaml_nodes || size.bytes > max_expanded_bytes;
}

[[noreturn]] void refuse_document(size_t line, const char* code, std::string message) {
  throw YamlRefusal{{.line = line, .code = code, .message = std::move(message)}};
}

}  // namespace

std::span<const YamlNode> YamlNode::items() const {
  if (type != YamlType::sequence || !children) return {};
  return *children;
}

std::span<const YamlNode> YamlNode::keys() const {
  if (type != YamlType::map || !children) return {};
  return std::span(*children).first(children->size() / 2);
}

std::span<const YamlNode> YamlNode::values() const {
  if (type != YamlType::map || !children) return {};
  return std::span(*children).last(children->size() / 2);
}

const YamlNode* YamlNode::find(std::string_view key) const {
  const YamlNode* merged = nullptr;
  for (size_t i = 0; i < keys().size(); ++i) {
    const YamlNode& candidate = keys()[i];
    if (candidate.is_scalar() && candidate.text == key) return &values()[i];
    if (candidate.text == "<<" && !candidate.quoted) merged = &values()[i];
  }
  if (merged == nullptr) return nullptr;
  for (const YamlNode& source : merged->items()) {
    if (const YamlNode* value = source.find(key)) return value;
  }
  return merged->find(key);
}

void YamlTreeBuilder::add_scalar(YamlNode scalar, Anchor anchor) {
  if (scalar.type == YamlType::string) scalar.type = scalar_type(scalar.text, scalar.tag, scalar.quoted);
  attach(count(std::move(scalar)), anchor);
}

void YamlTreeBuilder::add_alias(size_t line, Anchor anchor) {
  // The parser refuses an unknown anchor, so one that is missing here belongs to a collection still open.
  const auto found = anchors_.find(anchor);
  if (found == anchors_.end()) {
    refuse_document(line, "YAML_ALIAS_EXPANSION",
                    "The alias is inside the value that it names, so it never ends.");
  }
  Subtree copy = found->second;
  file_size_.add(copy.size);
  if (is_past_limits(file_size_)) {
    refuse_document(line, "YAML_ALIAS_EXPANSION",
                    fmt::format("Aliases expand the file to more than {} values or {} MiB of text.",
                                max_yaml_nodes, max_expanded_bytes / mib));
  }
  if (open_.size() + copy.height > max_yaml_depth) {
    refuse_document(line, "YAML_TOO_DEEP",
                    fmt::format("The alias nests values more than {} deep.", max_yaml_depth));
  }
  copy.node.line = line;
  attach(std::move(copy), 0);
}

void YamlTreeBuilder::open(YamlNode collection, Anchor anchor) {
  if (open_.size() == max_yaml_depth) {
    refuse_document(collection.line, "YAML_TOO_DEEP",
                    fmt::format("Values are nested more than {} deep.", max_yaml_depth));
  }
  open_.push_back({.tree = count(std::move(collection)), .anchor = anchor});
}

void YamlTreeBuilder::close() {
  OpenCollection last = std::move(open_.back());
  open_.pop_back();
  std::ranges::move(last.values, std::back_inserter(last.keys));
  last.tree.node.children = std::make_shared<const std::vector<YamlNode>>(std::move(last.keys));
  ++last.tree.height;
  attach(std::move(last.tree), last.anchor);
}

const YamlNode* YamlTreeBuilder::pending_key() const {
  if (open_.empty() || open_.back().keys.size() <= open_.back().values.size()) return nullptr;
  return &open_.back().keys.back();
}

YamlTreeBuilder::Subtree YamlTreeBuilder::count(YamlNode&& node) {
  const YamlSize size{.nodes = 1, .bytes = node.text.size() + std::max<size_t>(node.tag.size(), 1)};
  file_size_.add(size);
  if (is_past_limits(file_size_)) {
    refuse_document(
        node.line, "YAML_TOO_COMPLEX",
        fmt::format("The file holds more than {} values or {} MiB of text, so the rest was not checked.",
                    max_yaml_nodes, max_expanded_bytes / mib));
  }
  return {.node = std::move(node), .size = size};
}

void YamlTreeBuilder::attach(Subtree&& tree, Anchor anchor) {
  if (anchor != 0) anchors_[anchor] = tree;
  if (open_.empty()) {
    root_ = std::move(tree.node);
    return;
  }
  OpenCollection& parent = open_.back();
  parent.tree.size.add(tree.size);
  parent.tree.height = std::max(parent.tree.height, tree.height);
  if (parent.tree.node.type == YamlType::sequence || pending_key() != nullptr) {
    parent.values.push_back(std::move(tree.node));
    return;
  }
  // A collection that is a key is read whole to compare it, and again for each key that it is nested in. It
  // is counted each time, which bounds that work.
  if (!tree.node.is_scalar()) file_size_.add(tree.size);
  check_for_duplicate(parent, tree.node);
  parent.keys.push_back(std::move(tree.node));
}

void YamlTreeBuilder::check_for_duplicate(OpenCollection& map, const YamlNode& key) {
  const auto [first, is_new] = map.key_lines.try_emplace(key_identity(key), key.line);
  if (is_new) return;
  const std::string name = key.text.empty() ? "This key" : "The key \"" + excerpt(key.text, 80) + "\"";
  report_({.line = key.line,
           .code = "YAML_DUPLICATE_KEY",
           .message = fmt::format("{} is already set on line {}.", name, first->second)});
}

}  // namespace cordon::formats
