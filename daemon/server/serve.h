#pragma once

#include "base/error.h"
#include "server/setup.h"

namespace cordon::server {

/// Serves the coding tools until EOF or a signal, then ends every command. It calls set_up() itself, since
/// a stdio client may be the one to name the workspace.
Result<> serve(const settings::Values& flags);

}  // namespace cordon::server
