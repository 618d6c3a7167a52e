// Reads YAML files into trees, within fixed limits of size and depth, and reports their mistakes by line.

#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/io.h"
#include "ops/formats/finding.h"

namespace cordon::formats {

inline constexpr size_t max_yaml_bytes = 4 * mib;
/// Both limits count every alias as a copy of its value, so a tree is safe to walk by recursion.
inline constexpr size_t max_yaml_depth = 100;
inline constexpr size_t max_yaml_nodes = 1'000'000;

/// A scalar's type follows its tag, or else YAML 1.2's core schema: `yes` is a string, and `1.0` is real.
enum class YamlType { null, boolean, integer, real, string, sequence, map };

/// A value in a document. Copies share their children.
struct YamlNode {
  YamlType type = YamlType::null;
  /// A scalar in quotes, or a block scalar.
  bool quoted = false;
  /// From 1.
  size_t line = 0;
  /// A scalar as written, without its quoting. Empty for null.
  std::string text;
  /// The explicit tag, such as "!Ref" or "tag:yaml.org,2002:str", or empty.
  std::string tag;
  /// A sequence's items, or a map's keys and then its values.
  std::shared_ptr<const std::vector<YamlNode>> children;

  bool is_scalar() const { return type != YamlType::sequence && type != YamlType::map; }
  /// Empty unless this is a sequence.
  std::span<const YamlNode> items() const;
  /// In the order written, with `values()[i]` for `keys()[i]`. Empty unless this is a map.
  std::span<const YamlNode> keys() const;
  std::span<const YamlNode> values() const;
  /// A map's value for a scalar key, also through `<<` merges, or null.
  const YamlNode* find(std::string_view key) const;
};

struct YamlFile {
  /// The documents that parsed. A file with only comments has none.
  std::vector<YamlNode> documents;
  /// NOT_TEXT, FILE_TOO_LARGE, YAML_SYNTAX, YAML_DUPLICATE_KEY, YAML_TOO_DEEP, YAML_TOO_COMPLEX or
  /// YAML_ALIAS_EXPANSION. After a syntax error, reading goes on at the next `---`. Only the first
  /// thousand are kept.
  std::vector<Finding> findings;
};

/// Takes a file's bytes, in any encoding and with any line endings. `first_line` numbers their first line.
YamlFile parse_yaml(std::string_view bytes, size_t first_line = 1);

using FindingSink = std::function<void(Finding)>;

/// Reports every finding, and keeps neither them nor the documents.
void report_yaml_findings(std::string_view bytes, const FindingSink& report);

}  // namespace cordon::formats
