#include <algorithm>

#include "base/text.h"
#include "ops/formats/text.h"
#include "ops/skills/agents.h"
#include "ops/skills/detection/manifests.h"
#include "ops/skills/detection/registry.h"
#include "ops/skills/detection/source_text.h"
#include "ops/skills/skill_file.h"
#include "property.h"
#include "saved_forms.h"
#include "targets.h"

namespace cordon::fuzz {
namespace {

std::string describe_skill(std::string_view bytes) {
  const skills::ParsedSkill parsed = skills::parse_skill_file(bytes, "folder");
  require(parsed.skill || !parsed.findings.empty(), "an unusable skill has a reason");
  std::string text;
  for (const formats::Finding& finding : parsed.findings) {
    require_printable(finding.message);
    text += fmt::format("{} {}\n", finding.line, finding.message);
  }
  if (!parsed.skill) return text;
  const auto& [name, description, whole, is_manual] = *parsed.skill;
  require(!name.empty() && name.find_first_of("/.%") == std::string::npos, "a name is safe in a path", name);
  require_printable(name);
  require(!description.empty() && is_utf8(description) && is_utf8(whole), "a skill is text", description);
  return text + name + description + whole + (is_manual ? "manual" : "");
}

void check_definitions(std::string_view bytes) {
  const std::string description = describe_skill(bytes);
  if (const auto agent = skills::parse_agent("a.agent.md", bytes); !agent)
    require_printable(agent.error().message);
  const auto text = formats::plain_text(bytes);
  if (!text) return;
  for (const std::string& form : saved_forms(*text))
    require_same(describe_skill(form), description, "the way it was saved changes nothing");
}

void check_condition(const detection::Condition& condition) {
  using enum detection::Condition::Kind;
  const bool is_group = condition.kind == all_of || condition.kind == any_of;
  require(is_group ? !condition.parts.empty()
                   : condition.glob || !condition.extensions.empty() || !condition.values.empty(),
          "no condition is empty");
  for (const detection::Condition& part : condition.parts) check_condition(part);
}

void check_registry(std::string_view bytes) {
  const auto registry = detection::parse_registry(bytes);
  if (!registry) {
    require_printable(registry.error().message);
    return require(registry.error().message.starts_with("line "), "an error has its line");
  }
  for (const detection::Rule& rule : registry->rules) check_condition(rule.activation);
}

void check_source(std::string_view name, const std::string& text) {
  const auto lines = split(text, '\n');
  for (const auto style :
       {detection::Comments::slashes, detection::Comments::hash, detection::Comments::xml}) {
    require(std::ranges::equal(text, detection::without_comments(text, style),
                               [](char was, char is) { return is == was || (is == ' ' && was != '\n'); }),
            "taking out comments moves nothing");
  }
  for (const detection::Mention& module : detection::find_imports(name, text)) {
    // A comment may have been inside it.
    const std::string start = module.name.substr(0, module.name.find(' '));
    require(module.line >= 1 && module.line <= lines.size() && lines[module.line - 1].contains(start),
            "an import is on its line", module.name);
  }
  if (!detection::is_manifest_name(name)) return;
  for (const detection::Mention& listed : detection::parse_manifest(name, text).dependencies) {
    require(listed.line <= lines.size(), "a dependency's line exists", listed.name);
    require(detection::is_dependency(listed.name, listed.name), "a dependency answers to its name",
            listed.name);
  }
}

}  // namespace

/// The input is a file's name, and then its bytes.
void check_skills(std::string_view input) {
  const std::string_view name = trim(take_field(input));
  if (name == "SKILL.md") return check_definitions(input);
  if (name == "registry") return check_registry(input);
  if (const auto text = formats::plain_text(input)) check_source(name, *text);
}

}  // namespace cordon::fuzz
