// The npm packages that `./dev` installs in tests/interop.

#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <string>

#include <fmt/core.h>

#include "support/machine.h"

namespace cordon {

/// Opened before main() drops to an ordinary user, who may be unable to reach the source tree.
inline const int npm_packages_folder =
    ::open((support::source_folder() + "/tests/interop/node_modules").c_str(), O_PATH | O_CLOEXEC);

/// A path from which the test's own scripts can copy a package.
inline std::string npm_packages() {
  return fmt::format("/proc/{}/fd/{}", ::getpid(), npm_packages_folder);
}

}  // namespace cordon
