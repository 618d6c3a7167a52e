// Turns the view into a command's Landlock rules.

#pragma once

#include "base/error.h"
#include "base/fd.h"
#include "sandbox/messages.h"
#include "sandbox/ruleset.h"
#include "terminal.h"

namespace cordon::sandbox {

/// A ruleset that handles every filesystem right of the running kernel, and allows what the view and the
/// enclosure give. Call it inside the new root. `program` is a descriptor that may be executed, or -1.
Result<Fd> make_ruleset(const CellPlan& plan, const Enclosure& enclosure, int program,
                        const OpenStreams& streams);

}  // namespace cordon::sandbox
