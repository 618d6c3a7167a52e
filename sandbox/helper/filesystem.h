#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "landmarks.h"
#include "sandbox/launch.h"
#include "stage.h"

// Turns the view into mounts.
namespace cordon::sandbox {

/// Once for the cell: mounts the view on the stage's root. Gives the copy-on-write targets that had to be
/// left empty.
Result<std::vector<std::string>> build_root(Stage& stage, const View& view);

/// Confirms that each writable host folder is still what the root shows at its place. Guards name paths, so
/// they would miss a workspace that had been moved. Fails with ESTALE.
Result<> check_root_is_current(const Stage& stage, const View& view, Landmarks& landmarks);

/// For one command: adds its granted paths to its own copy of the root.
Result<> mount_granted(Stage& stage, const View& view, const View& granted);

/// For one command. Made anew for each, because replacing a file by rename detaches the mount on it.
Result<> apply_guards(const Stage& stage, const std::vector<Guard>& guards, Landmarks& landmarks);

}  // namespace cordon::sandbox
