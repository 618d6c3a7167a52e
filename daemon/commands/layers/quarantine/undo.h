#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "commands/layers/quarantine/verdict.h"

namespace cordon::quarantine {

/// Carries out a correction, and gives the path at which what it took out is kept, or "" if there was
/// nothing. That is a copy in `keep_folder`. What cannot be copied is renamed where it is, to a name that git
/// ignores.
Result<std::string> undo(const Correction& correction, const std::string& keep_folder);

}  // namespace cordon::quarantine
