#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "ops/skills/detection/registry.h"
#include "ops/skills/detection/survey.h"

namespace cordon::detection {

struct Evidence {
  /// From the workspace.
  std::string path;
  /// From 1, or 0 for the file as a whole.
  size_t line = 0;
  /// A clause to follow the path, such as "depends on react".
  std::string reason;
};

/// What shows that the condition holds for a part of a scope. It is empty where the condition does not hold.
Result<std::vector<Evidence>> find_evidence(const Condition& condition, const Part& part,
                                            std::string_view checkout, Survey& survey);

}  // namespace cordon::detection
