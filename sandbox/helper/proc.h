#pragma once

#include "base/error.h"
#include "stage.h"

namespace cordon::sandbox {

/// Once for the cell: mounts a /proc that shows only the caller's PID namespace. It must come before the
/// host's mounts are let go: the kernel allows a new one only where a whole one is already visible.
Result<> mount_proc(const Stage& stage);

}  // namespace cordon::sandbox
