#include "tools/catalog.h"

namespace cordon::tools {

std::vector<Tool> info_tools() {
  return {};
}

}  // namespace cordon::tools
