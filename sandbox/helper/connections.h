// Finding out whether a connection to the proxy comes from init's own command.

#pragma once

#include "sandbox/messages.h"

namespace cordon::sandbox {

/// Whether a process of the command has the client's end open. False also where that cannot be told, as for a
/// process that has made itself untraceable.
bool command_holds(const Connection& connection);

}  // namespace cordon::sandbox
