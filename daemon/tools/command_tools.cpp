#include "tools/catalog.h"

namespace cordon::tools {

std::vector<Tool> command_tools() {
  return {};
}

}  // namespace cordon::tools
