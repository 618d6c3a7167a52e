// How claims bind patches and undos: a path that another claim holds may not be changed.

#pragma once

#include "history/commit/refusal.h"
#include "workspace/root/workspace.h"

namespace cordon::claims {

/// What the history needs to enforce the workspace's claims. Touches no file. `workspace` must outlive it.
history::ReadClaims reader_for(const workspace::Workspace& workspace);

}  // namespace cordon::claims
