#include "permissions/gate.h"

namespace cordon::permissions {

Gate::Gate(const workspace::Workspace& workspace, GateOptions options)
    : workspace_(workspace), options_(std::move(options)) {}

std::expected<ApprovedCommand, Refusal> Gate::authorize(Command command,
                                                        const policy::Permissions& /*requested*/) {
  return ApprovedCommand(std::move(command), {});
}

ApprovedCommand Gate::authorize_operator(Command command, const policy::Permissions& extra) {
  return ApprovedCommand(std::move(command), {.permissions = extra});
}

policy::Permissions Gate::standing_permissions() const {
  return {};
}

}  // namespace cordon::permissions
