#pragma once

#include <string_view>

#include "workspace/root/workspace.h"

namespace cordon::files {

/// Whether deleting a path loses only what Git ignores: Git ignores it, or everything in it, and it holds no
/// tracked file. A path that does not exist is judged as a folder. Any doubt gives false: no repository, an
/// unreadable index, a symlink, "..", the workspace itself, or the top of a nested repository.
bool is_ignored(const workspace::Workspace& workspace, std::string_view relative_path);

}  // namespace cordon::files
