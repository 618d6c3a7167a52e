// How much memory and how many processes a command may have.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sandbox/launch.h"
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

/// What one command may use. Memory is limited by a cgroup, or watched by init: RLIMIT_AS would break
/// sanitizers and runtimes that reserve far more address space than they touch.
struct Budget {
  uint64_t memory = 0;
  /// On top of `memory`.
  uint64_t swap = 0;
  /// Processes and threads.
  uint64_t tasks = 0;
  /// For all commands together.
  uint64_t total_memory = 0;
  uint64_t total_swap = 0;
};

/// The operator's limits, and for the rest defaults that stop only what would take the machine down.
Budget choose_budget(const settings::Settings& settings, const Machine& machine);

/// RLIMIT_NPROC stands in where there is no pids controller. This says what the kernel counts against it.
enum class Counted : uint8_t {
  /// Root is exempt, with or without capabilities.
  nothing,
  /// All that are in the cell's user namespace: the helper, and every command with its init.
  cell,
  /// All of the user's, anywhere on the machine.
  user,
};

/// `release` is the kernel's, as uname gives it.
Counted what_is_counted(bool is_root, sandbox::Tier tier, std::string_view release);
/// The same for this process and this kernel.
Counted what_is_counted(sandbox::Tier tier);

/// For Launch::max_processes: leaves room for `tasks`, and never raises the daemon's own limit.
uint64_t process_limit(Counted counted, uint64_t tasks);

}  // namespace cordon::limits
