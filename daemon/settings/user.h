// Which user Cordon runs as, and where that user's folders are.

#pragma once

#include <string>

#include "base/error.h"
#include "workspace/root/workspace.h"

namespace cordon::settings {

/// From HOME, or else the user database, and the XDG variables.
Result<workspace::UserFolders> find_user_folders();

/// When this process is root and someone else owns `workspace`, becomes that user for good, so that new files
/// are theirs and a bug in Cordon is not a bug in root. HOME and the XDG variables follow. Call it before
/// any thread starts.
Result<> become_workspace_owner(const std::string& workspace);

}  // namespace cordon::settings
