#pragma once

#include "confinement/measure.h"
#include "confinement/running_cell.h"

namespace cordon::confinement {

/// Runs a shell on a terminal in the cell, and reports the layers that it finds itself in and what the tier
/// lacks on this kernel.
Result<Assessment> probe(const RunningCell& running);

}  // namespace cordon::confinement
