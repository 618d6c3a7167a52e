#pragma once

#include "commands/cell/launcher.h"

namespace cordon::cell {

/// Feeds a started job its input and collects its output, until it ends or passes one of its limits.
Result<JobResult> run_to_end(sandbox::Process& process, const Job& job);

}  // namespace cordon::cell
