// Reads the files that mark a project's folder and list its dependencies, such as package.json.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ops/skills/detection/source_text.h"

namespace cordon::detection {

struct Manifest {
  /// False for a file that only has the name, such as the CMakeLists.txt of a subfolder.
  bool marks_project = true;
  std::vector<Mention> dependencies;
  /// Why the dependencies could not be read, as a clause. Empty otherwise.
  std::string fault;
};

/// `name` is a file's path from the project: its name alone, or "requirements/NAME".
bool is_manifest_name(std::string_view name);

/// Needs is_manifest_name(name). `text` comes from formats::plain_text().
Manifest parse_manifest(std::string_view name, std::string_view text);

/// Letter case and the choice among "-", "_" and "." make no difference, and `wanted` may end in "*".
/// "GROUP:ARTIFACT" also answers to each half, and a Go module to its path without the major version.
bool is_dependency(std::string_view listed, std::string_view wanted);

}  // namespace cordon::detection
