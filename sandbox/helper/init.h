// Init: the process that confines itself, starts one command, and stays as its parent.

#pragma once

#include "base/error.h"
#include "base/fd.h"
#include "reaper.h"
#include "sandbox/launch.h"
#include "seccomp_filters.h"

namespace cordon::sandbox {

/// What the helper prepared once, and every init inherits.
struct PreparedCell {
  CellPlan plan;
  Fd network;
  Filters filters;
  /// Only in the full tier.
  Reaper reaper;
  /// The targets of the view that disowned.h could show.
  std::vector<std::string> disowned;
  /// Leads to the broker, which must vouch for each granted path.
  int broker = -1;
  /// A pidfd of the helper. Init's parent may be outside its PID namespace, where getppid says nothing.
  int helper = -1;
};

/// Runs as a command's init, which in the full tier starts in a new mount namespace: takes an Enclosure from
/// `channel` and confines itself, then takes an Execution, starts the command and supervises it. If any step
/// fails, the daemon is told why and the command never runs.
[[noreturn]] void run_init(const PreparedCell& cell, const Fd& channel);

/// Answers a request with the reason that it failed.
void send_failure(int channel, const Error& error);

}  // namespace cordon::sandbox
