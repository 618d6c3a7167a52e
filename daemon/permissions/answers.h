// Answers that the person gives in a terminal. Nothing that an agent sends may lead here.

#pragma once

#include "base/error.h"
#include "permissions/request.h"
#include "workspace/root/workspace.h"

namespace cordon::permissions {

/// Decides the request or grant. The paths that it opens are those of `shown`, even if the stored ones have
/// changed since. With `only_if_pending`, what has been answered meanwhile stays as it is.
Result<Record> answer_in_terminal(const workspace::Workspace& workspace, const Record& shown,
                                  const Decision& decision, bool only_if_pending = true);

/// Whether it is to be offered "always" first: it asks for nothing that the kernel and undo do not guard
/// anyway.
bool guards_nothing(const Record& record);

/// Whether the call would change a path that it asks for.
bool wants_to_write(const Record& record);

}  // namespace cordon::permissions
