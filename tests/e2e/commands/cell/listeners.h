#pragma once

#include <string>
#include <utility>

#include "base/fd.h"

// Listeners on the host, for commands to fail to reach.
namespace cordon {

/// With the port that the kernel chose.
std::pair<Fd, int> listen_on_loopback();

/// A leading "@" makes it abstract.
Fd listen_on_unix_socket(const std::string& name);

/// A script that succeeds if it can connect.
std::string connect_to_unix_socket(const std::string& name);

}  // namespace cordon
