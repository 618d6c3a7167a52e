#include "ops/formats/yaml_schema.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "base/crypto.h"
#include "base/text.h"

namespace cordon::formats {
namespace {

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

}  // namespace

YamlType scalar_type(std::string_view text, std::string_view tag, bool quoted) {
  for (const auto& [name, type] : tagged_types) {
    if (tag.starts_with(core_tags) && tag.substr(core_tags.size()) == name) return type;
  }
  if (quoted || !tag.empty()) return YamlType::string;
  if (is_one_of(text, {"true", "True", "TRUE", "false", "False", "FALSE"})) return YamlType::boolean;
  if (is_integer(text)) return YamlType::integer;
  return is_real(text) ? YamlType::real : YamlType::string;
}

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

}  // namespace cordon::formats
