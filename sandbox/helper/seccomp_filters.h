// The seccomp filters for commands. syscalls.h lists the calls that they allow.

#pragma once

#include <linux/filter.h>

#include <array>
#include <vector>

#include "base/error.h"
#include "sandbox/launch.h"

namespace cordon::sandbox {

using Filter = std::vector<sock_filter>;

/// The kernel runs every filter of a process and takes the strictest answer. The large ones are installed
/// once, in the helper, and inherited at no cost. Each command adds a small one.
struct Filters {
  /// For the helper: only the calls in syscalls.h, and only in the native ABI.
  Filter allowlist;
  /// For the helper: refuses dangerous arguments to calls that are allowed.
  Filter arguments;
  /// For a command, by its Network: takes away the calls that set it up, and the sockets that it may not
  /// have.
  std::array<Filter, 3> command;
};

struct Circumstances {
  Tier tier = Tier::full;
  int landlock_abi = 0;
  bool as_root = false;
};

Result<Filters> compile_filters(const Circumstances& circumstances);

Result<> install_filter(const Filter& filter);

}  // namespace cordon::sandbox
