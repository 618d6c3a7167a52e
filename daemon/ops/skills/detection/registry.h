#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "workspace/files/path_filter.h"

// The rules that say which skills a folder calls for.
namespace cordon::detection {

struct Condition {
  enum class Kind { all_of, any_of, file, manifest, dependency, content, owning_content, source_import };

  Kind kind = Kind::all_of;
  /// Of all_of and any_of. Never empty there.
  std::vector<Condition> parts;
  /// The files to look at. Each of the two admits every file where it is empty.
  std::optional<files::PathFilter> glob;
  /// In lower case, with the dot.
  std::vector<std::string> extensions;
  /// The dependencies, texts or modules, of which one must be found.
  std::vector<std::string> values;
};

struct Rule {
  std::string skill;
  Condition activation;
  std::vector<std::string> companions;
  /// Lower wins.
  int64_t priority = 100;
  /// Empty for an additive rule.
  std::string exclusive_group;
  bool required = false;
};

struct Registry {
  /// Each skill has one.
  std::vector<Rule> rules;
  /// About fields that mean nothing here.
  std::vector<std::string> warnings;
};

/// Takes a YAML file's bytes. An error's message starts with the line, as in "line 3: ".
Result<Registry> parse_registry(std::string_view bytes);

const Registry& builtin_registry();

}  // namespace cordon::detection
