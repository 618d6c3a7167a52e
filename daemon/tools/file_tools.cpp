#include "tools/catalog.h"

namespace cordon::tools {

std::vector<Tool> file_tools() {
  return {};
}

}  // namespace cordon::tools
