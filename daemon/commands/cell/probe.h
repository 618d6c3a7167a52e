#pragma once

#include "commands/cell/running_cell.h"
#include "commands/layer.h"

namespace cordon::cell {

/// Runs a shell on a terminal in the cell, and reports the layers that it finds itself in and what the tier
/// lacks on this kernel.
Result<commands::Assessment> probe(const RunningCell& running);

}  // namespace cordon::cell
