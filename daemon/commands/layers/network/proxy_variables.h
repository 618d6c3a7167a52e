// The proxy variables that commands get. All of it is pure.

#pragma once

#include <cstdint>
#include <string_view>

#include "commands/layer.h"

namespace cordon::network {

using commands::Variables;

void add_java_options(Variables& variables, std::string_view options);

/// Points a command's programs at its proxy port, leaving the sandbox's loopback direct.
void point_at_proxy(Variables& variables, uint16_t port, bool has_network);

/// For a command in the host's network: the daemon's proxy variables, but none that holds credentials.
Variables shareable_proxy_variables(const Variables& daemon);

}  // namespace cordon::network
