// Publishing: writing the user's rules and skills to the places where each installed client reads them.

#pragma once

#include <string>

#include "setup/edit/session.h"

namespace cordon::setup {

/// What to do about a destination that cannot be changed, such as one that the user has edited. A conflict in
/// another workspace, whose guidance stays the same, is only ever a warning.
enum class Conflicts {
  /// Skip it, and replace no edit.
  warn,
  /// Fail for a section of an instruction file, and skip a copy of a skill.
  stop_at_sections,
  /// Fail.
  stop,
};

/// Brings every destination into line with the record: sections, copies of skills, and private guidance.
Result<> publish(EditSession& session, Conflicts conflicts);

}  // namespace cordon::setup
