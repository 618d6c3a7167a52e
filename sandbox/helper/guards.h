// Turns guards into mounts, for a command that is about to start and for one that is running.

#pragma once

#include <vector>

#include "base/error.h"
#include "landmarks.h"
#include "sandbox/view.h"
#include "stage.h"

namespace cordon::sandbox {

/// In init, before it enters the root. Made anew for each command, because replacing a file by rename
/// detaches the mount on it.
Result<> apply_guards(Stage& stage, const std::vector<Guard>& guards, Landmarks& landmarks);

/// In a fork of the helper, since init has given up mounting: applies those guards that are not in place in
/// the mount namespace `command`. It goes on after a failure, and gives the first.
Result<> renew_guards(Stage& stage, int command, const std::vector<Guard>& guards);

}  // namespace cordon::sandbox
