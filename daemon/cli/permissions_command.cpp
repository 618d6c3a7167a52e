#include "cli/permissions_command.h"

namespace cordon::cli {

Result<> run_permissions(const workspace::Workspace& /*workspace*/, const PermissionsCommand& /*command*/) {
  return fail(Code::internal_error, "not built yet");
}

}  // namespace cordon::cli
