// Decides which skills the projects in some folders call for, by testing the registry's rules on their files.

#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/skills/detection/registry.h"
#include "ops/verify/check.h"

namespace cordon::detection {

struct Evidence {
  /// From the workspace.
  std::string path;
  /// From 1, or 0 for the file as a whole.
  size_t line = 0;
  /// A clause to follow the path, such as "depends on react".
  std::string reason;
};

/// Ordered so that the status of several folders is the greatest of theirs.
enum class Status { no_variant, ready, blocked };

struct Choice {
  std::string skill;
  bool required = false;
  /// Whether the catalog has it, and a model may choose it.
  bool available = false;
  /// Empty for a skill that is chosen only as a companion.
  std::vector<Evidence> evidence;
  /// For such a companion, the skill whose rule lists it.
  std::string companion_of;
};

/// The skills for the files that one project has in a scope. Paths are relative to the workspace.
struct Verdict {
  std::string scope;
  /// The project's folder, or the scope where that lies inside it.
  std::string path;
  /// By priority and then by name. Skills that are only companions come last.
  std::vector<Choice> skills;
  /// A sentence for each required skill that is missing, and for each exclusive tie.
  std::vector<std::string> blockers;

  Status status() const;
};

struct Detection {
  /// For each scope, its own verdict, and then one for each project below it that calls for a skill.
  std::vector<Verdict> verdicts;
  std::vector<std::string> warnings;
};

/// `scopes` are folders or files, from the checkout. It takes the patch lock itself.
Result<Detection> detect(const verify::Place& place, std::span<const std::string> scopes,
                         const Registry& registry,
                         const std::function<bool(std::string_view skill)>& is_available);

}  // namespace cordon::detection
