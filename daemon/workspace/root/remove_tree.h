// Deleting a tree that commands have written.
#pragma once

#include <string>

#include "base/error.h"

namespace cordon::workspace {

/// It follows no symlink and enters no mount. What is not there is no failure.
Result<> remove_tree(int folder, const std::string& name, int depth = 0);

}  // namespace cordon::workspace
