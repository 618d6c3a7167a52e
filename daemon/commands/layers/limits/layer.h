// The limits layer.
//
// It covers commands only: the git tools and the image decoder run in the daemon's own cgroup. Joining a
// cgroup can make a command's start wait for an RCU grace period, unless cgroup2 is mounted with
// `favordynmods`. Where the kernel schedules by session (kernel.sched_autogroup_enabled), the nice value has
// no effect between a command and the daemon.

#pragma once

#include <memory>

#include "commands/layer.h"
#include "settings/settings.h"
#include "workspace/root/workspace.h"

namespace cordon::limits {

/// Limits each command's memory, processes and share of the CPU: with a cgroup where a subtree is delegated
/// to the daemon, and otherwise by init's watch on memory, RLIMIT_NPROC and a nice value. Warns of a limit in
/// `settings` that cannot be enforced.
Result<std::unique_ptr<commands::Layer>> make_layer(const settings::Settings& settings);

}  // namespace cordon::limits
