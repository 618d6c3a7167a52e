#pragma once

#include <cstdint>
#include <string_view>

#include "sandbox/launch.h"

// RLIMIT_NPROC, for where there is no pids controller.
namespace cordon::limits {

/// Which processes and threads the kernel counts against a command's RLIMIT_NPROC.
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
