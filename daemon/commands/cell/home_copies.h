// Keeping copies of the user's mirror settings in the sandbox's home, where each package manager looks.

#pragma once

#include <string>
#include <vector>

#include "commands/cell/slot.h"

namespace cordon::cell {

/// Writes each copy, or removes it if its text is empty. They are ordinary files, so `npm config set` works,
/// and one that a command has changed or made is left alone. No symlink is followed.
void renew_home_copies(const std::string& home, const std::vector<OwnFile>& copies);

}  // namespace cordon::cell
