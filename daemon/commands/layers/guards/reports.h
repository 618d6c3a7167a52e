// What the guards tell an agent about folders that they had to close whole.

#pragma once

#include <string>
#include <vector>

#include "commands/diagnostic.h"

namespace cordon::guards {

/// Paths are absolute.
commands::Diagnostic sealed_diagnostic(const std::vector<std::string>& paths, const std::string& workspace);
commands::Diagnostic crowded_diagnostic(const std::vector<std::string>& paths, const std::string& workspace);

/// Leaves out what `list` has, and sums up the rest once it is long.
void add_diagnostics(commands::Diagnostics& list, const commands::Diagnostics& more);

}  // namespace cordon::guards
