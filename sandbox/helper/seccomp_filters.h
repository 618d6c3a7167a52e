// The seccomp filters for commands. syscalls.h lists the calls that they allow.

#pragma once

#include <linux/filter.h>

#include <array>
#include <cstdint>
#include <vector>

#include "base/error.h"
#include "base/fd.h"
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
  /// For root's commands in the full tier, and otherwise empty. They hand the calls of root_calls.h to init,
  /// where those of `command` refuse them.
  std::array<Filter, 3> with_listener;
  /// Init has the same filter, and lets its own calls through with this as their unused sixth argument. It is
  /// random, and a command can read neither its filters nor init's memory.
  uint64_t pass = 0;
};

struct Circumstances {
  Tier tier = Tier::full;
  int landlock_abi = 0;
  bool as_root = false;
};

Result<Filters> compile_filters(const Circumstances& circumstances);

Result<> install_filter(const Filter& filter);

/// Gives the filter's listener, or an empty Fd where it has none.
Result<Fd> install_command_filter(const Filters& filters, Network network);

}  // namespace cordon::sandbox
