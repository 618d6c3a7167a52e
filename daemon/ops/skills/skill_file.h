// Checks a SKILL.md against https://agentskills.io/specification, and the fields that clients add to it.

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/formats/finding.h"

namespace cordon::skills {

inline constexpr std::string_view skill_file_name = "SKILL.md";

/// Whether the specification allows the name. Such a name is also safe as that of a folder.
bool is_skill_name(std::string_view name);

struct SkillFile {
  /// Always passes is_skill_name(). It is the folder's where the file has no such name.
  std::string name;
  /// Cut to the length that the specification allows.
  std::string description;
  /// The whole file, in UTF-8 with "\n" line endings.
  std::string text;
  /// Only the user may start it. A model must not choose it by its description.
  bool is_manual = false;
};

struct ParsedSkill {
  /// Empty where the file cannot serve as a skill, and the first finding says why.
  std::optional<SkillFile> skill;
  /// Each departure from the specification. Most leave the skill usable.
  std::vector<formats::Finding> findings;
};

ParsedSkill parse_skill_file(std::string_view bytes, std::string_view folder_name);

/// Codex does not read `disable-model-invocation`, but this file in the skill's folder.
inline constexpr std::string_view codex_policy_path = "agents/openai.yaml";
bool codex_policy_says_manual(std::string_view bytes);

}  // namespace cordon::skills
