#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "disowned.h"
#include "landmarks.h"
#include "sandbox/launch.h"
#include "stage.h"

// Turns the view into mounts.
namespace cordon::sandbox {

/// Once for the cell: mounts the view on the stage's root. Gives the copy-on-write targets that had to be
/// left empty.
Result<std::vector<std::string>> build_root(Stage& stage, const View& view, DisownedTrees disowned);

/// Confirms that each writable host folder is still what the root shows at its place. Guards name paths, so
/// they would miss a workspace that had been moved. Fails with ESTALE.
Result<> check_root_is_current(const Stage& stage, const View& view, Landmarks& landmarks);

/// For one command: adds its granted paths to its own copy of the root.
Result<> mount_granted(Stage& stage, const View& view, const View& granted);

/// Leaves out the guards that would hide something in a read-only folder which nobody in the cell can enter.
std::vector<Guard> reachable_guards(const Stage& stage, const View& view, std::vector<Guard> guards);

/// For one command: shows the host folder `source` at `private_folder_path`.
Result<> mount_private_folder(const Stage& stage, const std::string& source, Landmarks& landmarks);

/// For one command: puts a socket at `door_path`, and gives its listener.
Result<Fd> mount_door(Stage& stage);

}  // namespace cordon::sandbox
