#include "ops/skills/skill_file.h"

#include <algorithm>
#include <array>

#include <re2/re2.h>

#include "base/text.h"
#include "ops/skills/front_matter.h"

namespace cordon::skills {
namespace {

constexpr size_t max_name_characters = 64;
constexpr size_t max_description_characters = 1024;

struct TextField {
  std::string_view key;
  bool required = false;
  /// 0 where the specification sets no length.
  size_t max_characters = 0;
};

constexpr auto text_fields = std::to_array<TextField>({
    {"description", true, max_description_characters},
    {"name", true, max_name_characters},
    {"license"},
    {"compatibility", false, 500},
});

constexpr std::string_view manual_field = "disable-model-invocation";

/// The fields that Claude Code, VS Code and Cursor read at the top of a skill, and nowhere else.
constexpr auto client_flags = std::to_array<std::string_view>({manual_field, "user-invocable"});
constexpr auto client_fields = std::to_array<std::string_view>(
    {"agent", "argument-hint", "arguments", "background", "context", "disallowed-tools", "effort", "hooks",
     "model", "paths", "shell", "when_to_use"});

/// As loosely as the loosest client reads one. Nothing where there is no value, or it is neither.
std::optional<bool> flag_value(const formats::YamlNode* value) {
  const std::string word = value != nullptr ? to_lower(trim(value->text)) : "";
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  return std::nullopt;
}

/// The author's wish counts even under `metadata`, where only OpenCode has a field for it.
bool says_manual(const formats::YamlNode& fields) {
  if (const auto flag = flag_value(fields.find(manual_field))) return *flag;
  const formats::YamlNode* metadata = fields.find("metadata");
  return metadata != nullptr && (flag_value(metadata->find(manual_field)).value_or(false) ||
                                 !flag_value(metadata->find("opencode/autoinvoke")).value_or(true));
}

/// What to do about a field that nobody is known to read.
std::string advice_on_field(std::string_view key) {
  const auto letters = [](std::string_view name) {
    std::string kept = to_lower(name);
    std::erase_if(kept, [](char c) { return c == '-' || c == '_'; });
    return kept;
  };
  for (const std::string_view flag : client_flags) {
    if (letters(flag) == letters(key)) return fmt::format("Clients spell it `{}`.", flag);
  }
  return "Unless your client reads it there, put it under `metadata`.";
}

/// The first `count` characters of UTF-8 text.
std::string_view first_characters(std::string_view text, size_t count) {
  size_t end = 0;
  for (; end < text.size() && count > 0; --count)
    end += std::max<size_t>(utf8_sequence_length(text.substr(end)), 1);
  return text.substr(0, end);
}

bool has_name_characters(std::string_view name) {
  // The specification says "unicode lowercase alphanumeric", so letters without case count too.
  static const RE2 words(R"([\p{Ll}\p{Lo}\p{Lm}\pM\pN]+(?:-[\p{Ll}\p{Lo}\p{Lm}\pM\pN]+)*)");
  return RE2::FullMatch(name, words);
}

bool is_known_field(std::string_view key) {
  return key == "metadata" || key == "allowed-tools" ||
         std::ranges::count(text_fields, key, &TextField::key) > 0 ||
         std::ranges::count(client_flags, key) > 0 || std::ranges::count(client_fields, key) > 0;
}

class FieldChecker {
 public:
  FieldChecker(const formats::YamlNode& fields, std::vector<formats::Finding>& findings)
      : fields_(fields), findings_(findings) {}

  std::string_view text_of(std::string_view key) const {
    const formats::YamlNode* value = fields_.find(key);
    return value != nullptr ? trim(value->text) : std::string_view();
  }

  void check_text(const TextField& field) {
    const formats::YamlNode* value = fields_.find(field.key);
    const std::string_view text = text_of(field.key);
    if (value == nullptr) {
      if (field.required) add(1, "FIELD_MISSING", fmt::format("The front matter needs `{}`.", field.key));
    } else if (!value->is_scalar()) {
      add(value->line, "FIELD_TYPE", fmt::format("`{}` must be text, not a list or a map.", field.key));
    } else if (field.max_characters > 0 && text.empty()) {
      add(line_of(field.key), "FIELD_EMPTY", fmt::format("`{}` must not be empty.", field.key));
    } else if (field.max_characters > 0 && first_characters(text, field.max_characters) != text) {
      add(value->line, "FIELD_TOO_LONG",
          fmt::format("`{}` is longer than {} characters.", field.key, field.max_characters));
    }
  }

  void check_name(std::string_view folder_name) {
    const std::string_view name = text_of("name");
    if (name.empty()) return;
    if (!has_name_characters(name)) {
      add(line_of("name"), "NAME_INVALID",
          fmt::format(
              "The name \"{}\" must be lower-case letters and digits, with single hyphens between them.",
              excerpt(name, 80)));
    } else if (name != folder_name) {
      add(line_of("name"), "NAME_MISMATCH",
          fmt::format(R"(The name "{}" must be that of its folder, "{}".)", excerpt(name, 80),
                      excerpt(folder_name, 80)));
    }
  }

  void check_metadata() {
    const formats::YamlNode* metadata = fields_.find("metadata");
    if (metadata == nullptr || metadata->type == formats::YamlType::null) return;
    if (metadata->type != formats::YamlType::map ||
        !std::ranges::all_of(*metadata->children, &formats::YamlNode::is_scalar)) {
      add(line_of("metadata"), "FIELD_TYPE", "`metadata` must be a map from text to text.");
    }
  }

  void check_client_fields() {
    const formats::YamlNode* tools = fields_.find("allowed-tools");
    if (tools != nullptr && tools->type == formats::YamlType::map)
      add(line_of("allowed-tools"), "FIELD_TYPE", "`allowed-tools` must be text or a list.");
    const formats::YamlNode* metadata = fields_.find("metadata");
    for (const std::string_view flag : client_flags) {
      const formats::YamlNode* value = fields_.find(flag);
      const formats::YamlNode* nested = metadata != nullptr ? metadata->find(flag) : nullptr;
      if (value != nullptr && !flag_value(value).has_value()) {
        add(line_of(flag), "FIELD_TYPE", fmt::format("`{}` must be true or false.", flag));
      } else if (value == nullptr && nested != nullptr) {
        add(nested->line, "FIELD_MISPLACED",
            fmt::format("Clients do not read `{}` under `metadata`. Move it to the top level.", flag));
      }
    }
  }

  void check_other_fields() {
    constexpr size_t max_named_fields = 50;
    size_t unknown = 0;
    for (const formats::YamlNode& key : fields_.keys()) {
      if (is_known_field(key.text) || ++unknown > max_named_fields) continue;
      add(key.line, "FIELD_UNKNOWN",
          fmt::format("Neither the specification nor a known client has a field `{}`. {}",
                      excerpt(key.text, 80), advice_on_field(key.text)));
    }
    if (unknown > max_named_fields) {
      add(fields_.keys().back().line, "FIELD_UNKNOWN",
          fmt::format("{} more fields are unknown.", unknown - max_named_fields));
    }
  }

 private:
  size_t line_of(std::string_view key) const {
    const auto found = std::ranges::find(fields_.keys(), key, &formats::YamlNode::text);
    return found == fields_.keys().end() ? 1 : found->line;
  }

  void add(size_t line, const char* code, std::string message) {
    findings_.push_back({.line = line, .code = code, .message = std::move(message)});
  }

  const formats::YamlNode& fields_;
  std::vector<formats::Finding>& findings_;
};

}  // namespace

bool is_skill_name(std::string_view name) {
  return first_characters(name, max_name_characters) == name && has_name_characters(name);
}

ParsedSkill parse_skill_file(std::string_view bytes, std::string_view folder_name) {
  Definition definition = parse_definition(bytes);
  if (!definition.fields) return {.findings = std::move(definition.findings)};

  // The description and the name go first, since only they can be why a skill is unusable.
  ParsedSkill parsed;
  FieldChecker checker(*definition.fields, parsed.findings);
  const std::string_view description = checker.text_of("description");
  const std::string_view name =
      is_skill_name(checker.text_of("name")) ? checker.text_of("name") : folder_name;
  if (description.empty()) checker.check_text(text_fields.front());
  checker.check_name(folder_name);
  for (const TextField& field : std::span(text_fields).subspan(1)) checker.check_text(field);
  if (!description.empty()) checker.check_text(text_fields.front());
  checker.check_metadata();
  checker.check_client_fields();
  checker.check_other_fields();
  std::ranges::move(definition.findings, std::back_inserter(parsed.findings));

  if (!description.empty() && is_skill_name(name)) {
    parsed.skill =
        SkillFile{std::string(name), std::string(first_characters(description, max_description_characters)),
                  std::move(definition.text), says_manual(*definition.fields)};
  }
  return parsed;
}

bool codex_policy_says_manual(std::string_view bytes) {
  if (bytes.size() > max_definition_bytes) return false;
  const formats::YamlFile file = formats::parse_yaml(bytes);
  const formats::YamlNode* policy = file.documents.empty() ? nullptr : file.documents.front().find("policy");
  return policy != nullptr && !flag_value(policy->find("allow_implicit_invocation")).value_or(true);
}

}  // namespace cordon::skills
