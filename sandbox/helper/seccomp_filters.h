#pragma once

#include <linux/filter.h>

#include <vector>

#include "base/error.h"

namespace cordon::sandbox {

using Filter = std::vector<sock_filter>;

/// The kernel runs every filter of a process and takes the strictest answer. The large ones are installed
/// once, in the helper, and inherited at no cost. Each command adds a small one.
struct Filters {
  /// For the helper: only the calls in syscalls.h, and only in the native ABI.
  Filter allowlist;
  /// For the helper: refuses dangerous arguments to calls that are allowed.
  Filter arguments;
  /// For a command: takes away the calls that set it up.
  Filter command;
  /// The same, and no sockets.
  Filter command_without_network;
};

/// `as_root` adds the rules that keep root from leaving a setuid or setgid file behind.
Result<Filters> compile_filters(bool as_root);

Result<> install_filter(const Filter& filter);

}  // namespace cordon::sandbox
