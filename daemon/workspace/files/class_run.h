// Finds what a regex without any literal text still demands, such as the eight hex digits in `[0-9a-f]{8}`.

#pragma once

#include <optional>
#include <string_view>

#include "workspace/files/scan.h"

namespace cordon::files {

/// Characters that follow each other in every match.
struct ClassRun {
  ClassNeedle needle;
  /// Whether each of them is ASCII in any text. Otherwise the needle holds only for text that is all ASCII.
  bool is_always_ascii = false;
};

/// The rarest such run outside the groups of a valid RE2 regex. Nothing where it would rule out little, or
/// where the syntax is unusual.
std::optional<ClassRun> find_class_run(std::string_view regex, bool case_sensitive);

}  // namespace cordon::files
