// Saves a model the turn that it would lose to a slip: an argument under the name that another client's tool
// has for it, or a path that is nearly right.
#pragma once

#include "tools/declare/tool.h"

namespace cordon::tools {

/// The same tool, which also takes other tools' names for its arguments wherever such a name can mean only
/// one thing, and which names the closest existing path when it fails with NOT_FOUND. Its schema stays as it
/// is.
Tool forgiving(Tool tool);

}  // namespace cordon::tools
