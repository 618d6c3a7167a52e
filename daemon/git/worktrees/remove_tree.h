#pragma once

#include <string>

#include "base/error.h"

namespace cordon::worktrees {

/// Removes `name` from an open folder, with all that it holds. It follows no symlink and enters no other
/// filesystem. A name that is not there is no failure.
Result<> remove_tree(int folder, const std::string& name);

}  // namespace cordon::worktrees
