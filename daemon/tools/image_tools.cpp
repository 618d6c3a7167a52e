#include "tools/catalog.h"

namespace cordon::tools {

std::vector<Tool> image_tools() {
  return {};
}

}  // namespace cordon::tools
