#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace cordon::support {

/// /proc/PID/`name`. Empty if the process has gone.
std::string proc_file(pid_t pid, std::string_view name);

std::vector<pid_t> children_of(pid_t pid);

}  // namespace cordon::support
