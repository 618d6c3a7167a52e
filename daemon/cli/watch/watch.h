#pragma once

#include "base/error.h"
#include "workspace/root/workspace.h"

namespace cordon::watch {

/// `cordon watch`. It has the whole terminal until the person quits.
Result<> run(const workspace::Workspace& workspace);

}  // namespace cordon::watch
