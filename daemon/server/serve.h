#pragma once

#include "base/error.h"
#include "server/setup.h"

// The server from start to end: chooses stdio or HTTP, and adds authentication and the service manager.
namespace cordon::server {

/// Serves the tools until EOF or a signal, then ends every command. It calls set_up() itself, since
/// a stdio client may be the one to name the workspace.
Result<> serve(const settings::Values& flags);

}  // namespace cordon::server
