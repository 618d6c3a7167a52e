#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "tools/declare/tool.h"

namespace cordon::tools {

inline constexpr std::string_view server_name = "cordon";
inline constexpr std::string_view server_title = "Cordon";

/// A toolset's MCP resources, as protocol::ResourceOutline describes them.
struct Resources {
  boost::json::array fixed;
  boost::json::array templates;
  /// Named "resources/list" and "resources/read". No client can call them as tools.
  std::vector<Tool> handlers;
};

/// A fixed catalog.
struct Toolset {
  std::string_view name;
  /// The lines on using its tools, which start a server's `instructions`.
  std::string_view usage;
  /// In the order of `tools/list`.
  std::vector<Tool> tools;
  /// Empty for a toolset that has none.
  std::optional<Resources> resources;
};

std::vector<Tool> join_groups(std::initializer_list<std::vector<Tool> (*)()> groups);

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
