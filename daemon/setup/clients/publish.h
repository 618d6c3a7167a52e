#pragma once

#include <string>

#include "setup/clients/desk.h"

namespace cordon::setup {

/// What becomes of a publication that cannot change a destination. Another workspace whose guidance stays
/// the same never stops it.
enum class Conflicts {
  /// It goes on without it, and replaces no edit.
  warn,
  /// It fails for a section, and goes on without a copy of a skill.
  stop_at_sections,
  /// It fails.
  stop,
};

/// Brings every destination into line with the record: sections, copies of skills, and private guidance.
Result<> publish(Desk& desk, Conflicts conflicts);

}  // namespace cordon::setup
