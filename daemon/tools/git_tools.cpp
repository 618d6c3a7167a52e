#include "tools/catalog.h"

namespace cordon::tools {

std::vector<Tool> git_tools() {
  return {};
}

}  // namespace cordon::tools
