// Showing root's commands the system's folders as any other user sees them.
//
// Root owns the private files there, so it can read them without any capability. On an ID-mapped mount whose
// map has no real user, nobody owns anything and only the world's rights count. That also holds for a file
// that appears later, and no socket there can be connected to.

#pragma once

#include <map>
#include <string>

#include "base/fd.h"
#include "sandbox/view.h"

namespace cordon::sandbox {

/// Read-only trees, by their target in the view.
using DisownedTrees = std::map<std::string, Fd>;

/// Call it before leaving the host's user namespace. It takes CAP_SYS_ADMIN there and a filesystem that
/// supports it, which a container seldom has. An entry that fails is left out, and the daemon then hides its
/// private files one by one.
DisownedTrees disown_system_folders(const View& view);

}  // namespace cordon::sandbox
