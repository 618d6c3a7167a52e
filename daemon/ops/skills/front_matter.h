// Reads the YAML fields at the top of a SKILL.md or an agent's definition.

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/io.h"
#include "ops/formats/yaml.h"

namespace cordon::skills {

inline constexpr size_t max_definition_bytes = 256 * kib;

/// A Markdown file that starts with YAML fields: a SKILL.md, or an agent's definition.
struct Definition {
  /// The whole file, in UTF-8 with "\n" line endings.
  std::string text;
  /// A map. Empty where there is none to read, and the first finding says why.
  std::optional<formats::YamlNode> fields;
  std::vector<formats::Finding> findings;
};

/// An unquoted value with ": " in it is not valid YAML, but many clients accept it. So such a file still gets
/// its fields, along with a finding.
Definition parse_definition(std::string_view bytes);

}  // namespace cordon::skills
