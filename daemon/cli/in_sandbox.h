// Whether an agent's command, and not the user, runs this program.

#pragma once

#include <cstdlib>

namespace cordon::cli {

/// Only for giving better advice, since a command can unset the variable. CORDON_SANDBOX would not tell, as
/// it is also a setting.
inline bool is_in_sandbox() {
  return std::getenv("CORDON_PATCH_MAIL") != nullptr;
}

}  // namespace cordon::cli
