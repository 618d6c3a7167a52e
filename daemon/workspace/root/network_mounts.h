// Tells which files lie on a server. statfs cannot: 9p gives the type of the server's own filesystem.

#pragma once

#include <sys/types.h>

#include <set>
#include <string_view>

#include "base/error.h"

namespace cordon::workspace {

/// The devices of the network filesystems in a mount table, as proc_pid_mountinfo(5) describes it.
std::set<dev_t> network_devices_in(std::string_view table);
/// Those of this process's table.
Result<std::set<dev_t>> network_devices();

}  // namespace cordon::workspace
