// Which existing path a client probably meant by one that does not exist.
#pragma once

#include <string>
#include <string_view>

#include "workspace/root/workspace.h"

namespace cordon::workspace {

/// The same path with its misspelt names corrected, or else an entry of the same name in another folder, or
/// else the deepest folder on the way that exists. Empty if that is the workspace. The search is bounded.
std::string nearest_path(const Workspace& workspace, std::string_view missing);

/// A sentence that names such a path, after a space. Empty for an empty one.
std::string nearest_advice(std::string_view nearest);

/// Adds that sentence to a NOT_FOUND, if the path that the client gave is indeed missing.
void add_nearest_path(Error& error, const Workspace& workspace, std::string_view given);

}  // namespace cordon::workspace
