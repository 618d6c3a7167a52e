#pragma once

#include <memory>

#include "commands/layer.h"
#include "settings/settings.h"
#include "workspace/root/workspace.h"

namespace cordon::limits {

/// Limits each command's memory, processes and share of the CPU: with a cgroup where a subtree is delegated
/// to the daemon, and otherwise as far as RLIMIT_NPROC and a nice value go. Warns of a limit in `settings`
/// that cannot be enforced.
Result<std::unique_ptr<commands::Layer>> make_layer(const settings::Settings& settings);

}  // namespace cordon::limits
