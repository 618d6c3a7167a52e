#pragma once

#include "base/error.h"
#include "base/fd.h"
#include "sandbox/messages.h"
#include "terminal.h"

namespace cordon::sandbox {

/// A ruleset that handles every filesystem right of the running kernel, and allows what the view and the
/// enclosure give. Call it inside the new root. `program` is a descriptor that may be executed, or -1.
Result<Fd> make_ruleset(const CellPlan& plan, const Enclosure& enclosure, int program,
                        const OpenStreams& streams);

/// Enters a new domain. A process cannot trace one outside its own, nor signal one from ABI 6 on.
/// Makes one system call and sets errno, so a vfork child may use it.
bool enter_domain(int ruleset);

}  // namespace cordon::sandbox
