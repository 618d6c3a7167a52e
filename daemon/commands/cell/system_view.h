// The part of the view that is the same for every workspace: the operating system.

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sandbox/view.h"
#include "workspace/root/host_path.h"

namespace cordon::cell {

/// Whether a real path lies in the system's folders, which every command can read.
bool is_system_path(const std::string& real);

/// Adds a host path at its real place, with the symlinks that lead to it.
void add_host_path(sandbox::View& entries, sandbox::Mount::Kind kind, const workspace::HostPath& path);

/// The system's folders, a minimal /dev, private temporary folders, and the few files under /etc that would
/// not work as they are. Unsorted.
sandbox::View system_entries(const std::string& home);

/// Whether this user could read it although the world cannot. For root that includes /etc/shadow.
bool is_private_system_file(const std::string& path);

/// Takes an open folder, and says whether to leave it out of a walk.
using SkipFolder = std::function<bool(int folder)>;

/// Those below `folder`, without what lies inside a private folder.
std::vector<std::string> find_private_system_files(const std::string& folder = "/etc",
                                                   const SkipFolder& skip = {});

}  // namespace cordon::cell
