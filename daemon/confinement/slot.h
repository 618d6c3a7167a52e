#pragma once

#include <string>

#include "base/error.h"
#include "base/fd.h"
#include "sandbox/view.h"

namespace cordon::confinement {

/// The host folders of one running cell. Several daemons may serve one workspace, and overlayfs lets no two
/// mounts share their changes, so each locks the first slot that is free. A slot's changes last for the next
/// daemon that takes it.
struct Slot {
  std::string stage;
  Fd lock;
};

/// Takes a slot under `cache_folder`, creates the folders that `view` needs, and fills in each `layer`.
Result<Slot> take_slot(const std::string& cache_folder, sandbox::View& view);

}  // namespace cordon::confinement
