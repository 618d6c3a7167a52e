#pragma once

#include "base/error.h"
#include "workspace/root/workspace.h"

namespace cordon::workspace {

/// The workspace is whatever folder is at its path, since that is what commands get. Where it has been
/// replaced, as by a fresh clone, this points the root's descriptor at the new one. `not_found` while there
/// is none. Usually two stats. The caller must not hold the patch lock.
Result<> follow_replacement(const Workspace& workspace);

}  // namespace cordon::workspace
