#include "tools/catalog.h"

namespace cordon::tools {

std::vector<Tool> patch_tools() {
  return {};
}

}  // namespace cordon::tools
