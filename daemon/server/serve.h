#pragma once

#include "base/error.h"
#include "server/setup.h"

namespace cordon::server {

/// Serves the coding tools until EOF or a signal, then ends every command.
Result<> serve(const Setup& setup);

}  // namespace cordon::server
