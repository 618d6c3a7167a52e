#include "files/project_context.h"

namespace cordon::files {

ProjectContext read_project_context(const workspace::Workspace& /*workspace*/) {
  return {};
}

}  // namespace cordon::files
