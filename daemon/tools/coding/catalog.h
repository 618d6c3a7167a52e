#pragma once

#include <vector>

#include "tools/declare/tool.h"

// The `coding` toolset, and the groups of tools that it is made of, one to a file.
namespace cordon::tools {

/// The 18 coding tools.
const Toolset& coding_toolset();

std::vector<Tool> file_tools();
std::vector<Tool> image_tools();
std::vector<Tool> patch_tools();
std::vector<Tool> command_tools();
std::vector<Tool> permission_tools();
std::vector<Tool> git_tools();
std::vector<Tool> info_tools();

}  // namespace cordon::tools
