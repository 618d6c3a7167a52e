#include "ops/skills/front_matter.h"

#include <re2/re2.h>

#include "base/text.h"
#include "ops/formats/markdown.h"

namespace cordon::skills {
namespace {

std::string with_loose_values_quoted(std::string_view yaml) {
  static const RE2 loose_field(R"(([\w-]+):[ \t]+([^\s"'\[{|>&*!#].*:(?:\s.*)?))");
  // Claude Code's manual writes a hint as "[file] [format]".
  static const RE2 loose_hint(R"((argument-hint):[ \t]+(\[.*))");
  std::string quoted;
  for (const std::string_view line : split(yaml, '\n')) {
    std::string key;
    std::string value;
    if (RE2::FullMatch(line, loose_field, &key, &value) || RE2::FullMatch(line, loose_hint, &key, &value)) {
      RE2::GlobalReplace(&value, "'", "''");
      quoted += fmt::format("{}: '{}'\n", key, trim(value));
    } else {
      quoted.append(line).append("\n");
    }
  }
  return quoted;
}

}  // namespace

Definition parse_definition(std::string_view bytes) {
  Definition definition;
  const auto refuse = [&](size_t line, const char* code, std::string message) {
    definition.findings.push_back({.line = line, .code = code, .message = std::move(message)});
    return std::move(definition);
  };
  if (bytes.size() > max_definition_bytes)
    return refuse(0, "FILE_TOO_LARGE",
                  fmt::format("The file is larger than {} KiB.", max_definition_bytes / kib));
  auto text = formats::plain_text(bytes);
  if (!text) return {.findings = {text.error()}};
  definition.text = std::move(*text);

  const auto parts = formats::split_front_matter(definition.text);
  if (!parts) {
    return refuse(1, "FRONT_MATTER_MISSING",
                  "The file must start with a line of ---, then YAML fields, then another line of ---.");
  }
  formats::YamlFile yaml = formats::parse_yaml(parts->yaml, 2);
  definition.findings = yaml.findings;
  if (!yaml.findings.empty() && yaml.findings.front().code == "YAML_SYNTAX")
    yaml = formats::parse_yaml(with_loose_values_quoted(parts->yaml), 2);
  if (!yaml.findings.empty()) return definition;
  if (yaml.documents.size() != 1 || yaml.documents.front().type != formats::YamlType::map)
    return refuse(2, "FRONT_MATTER_NOT_A_MAP", "The front matter must be fields, such as \"name: value\".");
  definition.fields = std::move(yaml.documents.front());
  return definition;
}

}  // namespace cordon::skills
