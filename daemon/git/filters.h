// Keeps the git tools from running a repository's filter programs.

#pragma once

#include <string>
#include <vector>

#include "git/repository.h"

namespace cordon::git {

/// Settings for a git that reads the work tree. Git passes such files through clean filters, and has no
/// switch against that, so each filter that the repository or a submodule defines is emptied by name. Git LFS
/// gets a stand-in of Cordon's own.
Result<std::vector<std::string>> settings_without_filters(const Repository& repository);

}  // namespace cordon::git
