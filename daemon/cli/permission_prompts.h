#pragma once

#include "base/error.h"
#include "workspace/root/workspace.h"

namespace cordon::cli {

/// `cordon permissions watch`: puts each pending request to the person at this terminal, until end of input.
Result<> watch_permissions(const workspace::Workspace& workspace);

}  // namespace cordon::cli
