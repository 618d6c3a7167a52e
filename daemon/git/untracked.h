#pragma once

#include <cstddef>
#include <string_view>

#include "git/changes.h"
#include "workspace/root/workspace.h"

namespace cordon::git {

/// Appends the patch that git would give for each file of `names` if it were added, until the text has
/// `enough` bytes. Each name ends in a NUL. Git itself needs a writable index for this, or a process for each
/// file. A file that the path rules refuse is left out with a warning.
void append_untracked(const Repository& repository, std::string_view names, size_t enough, Changes& changes);

}  // namespace cordon::git
