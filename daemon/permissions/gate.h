#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "permissions/approved_command.h"
#include "policy/permission.h"
#include "workspace/workspace.h"

namespace cordon::permissions {

enum class GitAccess { write, read_only, hidden };

struct GateOptions {
  policy::Mode mode = policy::Mode::safe;
  /// --allow-network: every command has `network`.
  bool allow_network = false;
  /// Unless `write`, no command gets `git_write`, whatever the mode or a grant says.
  GitAccess git = GitAccess::write;
  /// The absolute paths below which commands see the host's files, the workspace included.
  std::vector<std::string> visible_paths;
};

/// One permission that a command lacks.
struct Lack {
  policy::Permission permission = policy::Permission::network;
  /// What in the command needs it, for a model to read.
  std::string reason;
  /// For `filesystem_escape`.
  std::string path;
};

struct Refusal {
  Refusal(Error cause) : error(std::move(cause)) {}

  Error error;
  /// With `permission_required`: everything that is missing.
  std::vector<Lack> missing;
};

/// Decides whether a command may run, from the mode and the grants. Thread-safe.
class Gate {
 public:
  Gate(const workspace::Workspace& workspace, GateOptions options);

  /// `requested` are permissions that the client asks for up front. They are needed like any other.
  /// Success uses up the `once` grants that it took.
  std::expected<ApprovedCommand, Refusal> authorize(Command command, const policy::Permissions& requested);

  /// For `cordon run`. The person typed the command, so the parser's rules do not stop it. It gets the
  /// mode's permissions and `extra`.
  ApprovedCommand authorize_operator(Command command, const policy::Permissions& extra);

  /// What every command has without asking.
  policy::Permissions standing_permissions() const;

 private:
  const workspace::Workspace& workspace_;
  GateOptions options_;
};

}  // namespace cordon::permissions
