// The TCP sockets of init's own command: its connections to the proxy, and the ports on which it listens.

#pragma once

#include "sandbox/messages.h"

namespace cordon::sandbox {

/// Whether a process of the command has the client's end open. False also where that cannot be told, as for a
/// process that has made itself untraceable.
bool command_holds(const Connection& connection);

/// The lowest few, in order. An untraceable process's are missing here too.
std::vector<uint16_t> listening_ports();

}  // namespace cordon::sandbox
