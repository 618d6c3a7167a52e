#pragma once

#include <string>
#include <string_view>

namespace cordon {

/// A script that succeeds if any system call of `family` gets past the seccomp filters. Throws for a family
/// that has no probe.
std::string reach_kernel_script(std::string_view family);

}  // namespace cordon
