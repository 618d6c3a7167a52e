#include "tools/catalog.h"

namespace cordon::tools {

std::vector<Tool> permission_tools() {
  return {};
}

}  // namespace cordon::tools
