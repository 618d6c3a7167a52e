#pragma once

#include <string_view>
#include <vector>

#include "tools/tool.h"

namespace cordon::tools {

inline constexpr std::string_view server_name = "cordon";
inline constexpr std::string_view server_title = "Cordon";

/// The 18 coding tools, in the order of `tools/list`.
const std::vector<Tool>& coding_catalog();

std::vector<Tool> file_tools();
std::vector<Tool> image_tools();
std::vector<Tool> patch_tools();
std::vector<Tool> command_tools();
std::vector<Tool> permission_tools();
std::vector<Tool> git_tools();
std::vector<Tool> info_tools();

}  // namespace cordon::tools
