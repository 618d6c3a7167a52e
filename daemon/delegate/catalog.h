#pragma once

#include "tools/declare/tool.h"

// The `delegate` toolset: bounded tasks for an agent that runs in the daemon.
namespace cordon::delegate {

const tools::Toolset& toolset();

}  // namespace cordon::delegate
