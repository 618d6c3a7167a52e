#pragma once

#include <string>

#include "base/error.h"
#include "workspace/root/workspace.h"

namespace cordon::cli {

struct PermissionsCommand {
  enum class Action { list, approve, deny, revoke };

  Action action = Action::list;
  /// The request or grant, for all but `list`.
  std::string id;
  /// `approve --writable`: commands may also write the path of a `filesystem_escape` request.
  bool writable = false;
  bool json = false;
};

/// `cordon permissions`. Reports on stdout.
Result<> run_permissions(const workspace::Workspace& workspace, const PermissionsCommand& command);

}  // namespace cordon::cli
