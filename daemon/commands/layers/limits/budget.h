#pragma once

#include <cstdint>
#include <string>

#include "settings/settings.h"

namespace cordon::limits {

/// What the defaults depend on.
struct Machine {
  uint64_t memory = 0;
  uint64_t swap = 0;
  uint64_t cores = 1;
  /// How many processes and threads the daemon's user can have at most.
  uint64_t tasks = 0;
};

Machine inspect_machine();

/// What one command may use.
struct Budget {
  uint64_t memory = 0;
  /// On top of `memory`.
  uint64_t swap = 0;
  /// Processes and threads.
  uint64_t tasks = 0;
};

/// The operator's limits, and for the rest defaults that stop only what would take the machine down.
Budget choose_budget(const settings::Settings& settings, const Machine& machine);

/// Such as "512 MiB" or "21.2 GiB".
std::string describe_size(uint64_t bytes);

}  // namespace cordon::limits
