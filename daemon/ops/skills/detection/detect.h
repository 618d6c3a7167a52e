#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/skills/detection/evidence.h"

namespace cordon::detection {

/// In the order of weight: that of several folders is the greatest of theirs.
enum class Status { no_variant, ready, blocked };

struct Choice {
  std::string skill;
  bool required = false;
  /// Whether the catalog has it.
  bool available = false;
  /// Empty for a skill that is chosen only as a companion.
  std::vector<Evidence> evidence;
  /// The skill that brought it, in that case.
  std::string companion_of;
};

/// The answer for what one project has of a scope. Paths are from the workspace.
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
  /// Each scope's own, followed by those of the projects below it that call for anything.
  std::vector<Verdict> verdicts;
  std::vector<std::string> warnings;
};

/// `scopes` are folders or files, from the checkout. It takes the patch lock itself.
Result<Detection> detect(const verify::Place& place, std::span<const std::string> scopes,
                         const Registry& registry,
                         const std::function<bool(std::string_view skill)>& is_available);

}  // namespace cordon::detection
