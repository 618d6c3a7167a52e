// Telling the lines for which bash would do nothing but find one program and become it. Those start sooner
// without it.

#pragma once

#include <string_view>

#include "commands/cell/variables.h"
#include "sandbox/launch.h"

namespace cordon::cell {

/// What `bash -c` would execute for the line, given that environment. Empty wherever bash might do more.
sandbox::Shortcut shortcut_for(std::string_view line, const Variables& variables);

}  // namespace cordon::cell
