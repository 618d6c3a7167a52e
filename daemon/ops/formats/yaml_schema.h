#pragma once

#include <string>
#include <string_view>

#include "ops/formats/yaml.h"

// YAML 1.2's core schema, which yaml-cpp's events leave to their reader.
namespace cordon::formats {

YamlType scalar_type(std::string_view text, std::string_view tag, bool quoted);

/// The same for two keys just when YAML counts them as equal: `a` and `"a"`, or `0x10` and `16`.
std::string key_identity(const YamlNode& key);

}  // namespace cordon::formats
