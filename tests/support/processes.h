#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace cordon::support {

/// /proc/PID/`name`. Empty if the process has gone.
std::string proc_file(pid_t pid, std::string_view name);

/// A zombie has, too.
bool has_ended(pid_t pid);

std::vector<pid_t> children_of(pid_t pid);
/// Parents come before their children.
std::vector<pid_t> descendants_of(pid_t pid);

}  // namespace cordon::support
