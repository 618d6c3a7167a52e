#include <algorithm>
#include <string>

#include "base/text.h"
#include "ops/formats/text.h"
#include "ops/formats/yaml.h"
#include "property.h"
#include "saved_forms.h"
#include "targets.h"

namespace cordon::fuzz {
namespace {

/// Aliases may make a tree far larger than its file, so only its start is written out.
void describe_yaml(const formats::YamlNode& node, size_t depth, std::string& text) {
  if (text.size() > 16 * kib) return;
  require(is_utf8(node.text), "a scalar is UTF-8", node.text);
  text += fmt::format("({} {} {} {}", static_cast<int>(node.type), node.line, node.tag, node.text);
  if (!node.is_scalar()) {
    require(depth < formats::max_yaml_depth, "a tree keeps to its depth");
    require(node.type != formats::YamlType::map || node.children->size() % 2 == 0, "each key has a value");
    for (const formats::YamlNode& child : *node.children) describe_yaml(child, depth + 1, text);
  }
  text += ')';
}

std::string describe_yaml(const formats::YamlFile& file) {
  std::string text;
  for (const formats::YamlNode& document : file.documents) describe_yaml(document, 0, text);
  for (const formats::Finding& finding : file.findings)
    text += fmt::format("\n{} {} {}", finding.line, finding.code, finding.message);
  return text;
}

void check_quoted_yaml(std::string_view text) {
  std::string quoted = "\"";
  std::string ascii;
  for (const char c : text.substr(0, 200)) {
    if ((c & 0x80) != 0) continue;
    ascii += c;
    quoted +=
        c < ' ' || c > '~' || c == '"' || c == '\\' ? fmt::format("\\x{:02x}", int{c}) : std::string(1, c);
  }
  quoted += '"';
  const formats::YamlFile file = formats::parse_yaml("- " + quoted + "\n- [" + quoted + "]\n");
  require(file.findings.empty() && file.documents.size() == 1, "quoted text is valid", quoted);
  require_same(file.documents[0].items()[0].text, ascii, "quoted text reads back");
}

}  // namespace

void check_yaml(std::string_view input) {
  const formats::YamlFile file = formats::parse_yaml(input);
  const auto text = formats::plain_text(input);
  const size_t lines = text ? std::ranges::count(*text, '\n') + 1 : 0;
  for (const formats::Finding& finding : file.findings) {
    require_printable(finding.message);
    require(finding.line <= lines && (finding.line > 0) == text.has_value(), "a finding's line exists",
            finding.message);
  }
  if (!formats::plain_text(input, formats::StrayBytes::refuse)) return;
  const std::string description = describe_yaml(file);
  for (const std::string& form : saved_forms(*text))
    require_same(describe_yaml(formats::parse_yaml(form)), description,
                 "the way it was saved changes nothing");
  check_quoted_yaml(*text);
  if (!file.findings.empty()) return;
  const formats::YamlFile twice = formats::parse_yaml(*text + "\n...\n" + *text);
  // The limits are for a whole file.
  if (!twice.findings.empty() && twice.findings[0].message.contains("more than")) return;
  require(twice.findings.empty() && twice.documents.size() == 2 * file.documents.size(),
          "documents do not affect each other");
}

}  // namespace cordon::fuzz
