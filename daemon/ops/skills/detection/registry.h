// The rules that say which skills a folder calls for: the built-in ones, or those of --detection-registry.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "workspace/files/path_filter.h"

namespace cordon::detection {

struct Condition {
  enum class Kind { all_of, any_of, file, manifest, dependency, content, owning_content, source_import };

  Kind kind = Kind::all_of;
  /// The conditions that all_of or any_of combines. Never empty for those.
  std::vector<Condition> parts;
  /// A file is looked at if it passes both `glob` and `extensions`. One that is empty passes every file.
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
  /// Of the matching rules in one group, only that with the lowest priority is chosen. Empty for no group.
  std::string exclusive_group;
  bool required = false;
};

struct Registry {
  /// One rule for each skill.
  std::vector<Rule> rules;
  /// One for each field of the file that has no effect.
  std::vector<std::string> warnings;
};

/// Takes a YAML file's bytes. An error's message starts with the line, as in "line 3: ".
Result<Registry> parse_registry(std::string_view bytes);

const Registry& builtin_registry();

}  // namespace cordon::detection
