#include "tools/catalog.h"

#include <algorithm>
#include <iterator>

namespace cordon::tools {

const std::vector<Tool>& coding_catalog() {
  static const std::vector<Tool> catalog = [] {
    std::vector<Tool> all;
    for (const auto group :
         {file_tools, image_tools, patch_tools, command_tools, permission_tools, git_tools, info_tools}) {
      std::ranges::move(group(), std::back_inserter(all));
    }
    return all;
  }();
  return catalog;
}

}  // namespace cordon::tools
