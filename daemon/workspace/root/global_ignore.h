#pragma once

#include <string>
#include <string_view>

#include "workspace/root/workspace.h"

namespace cordon::workspace {

/// The absolute path that a `core.excludesFile` names in the checkout at `top`. Empty for an empty setting.
std::string resolve_ignore_file(const Workspace& workspace, std::string_view top, std::string_view setting);

/// The same for the user's own ignore file, which need not exist.
std::string global_ignore_file(const Workspace& workspace, std::string_view top);
/// In the workspace's own checkout.
std::string global_ignore_file(const Workspace& workspace);

}  // namespace cordon::workspace
