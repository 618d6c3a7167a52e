#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "config/settings.h"
#include "confinement/variables.h"
#include "sandbox/view.h"
#include "workspace/workspace.h"

namespace cordon::confinement {

/// What every command of a workspace sees. Worked out once, at start-up, without creating anything.
struct Layout {
  /// The `layer` of a copy-on-write entry is still only a name. It gets its folder from a Slot.
  sandbox::View view;
  /// The environment before the terminal's, the operator's and the command's own variables.
  Variables variables;
  /// --env and SHELL_ENV_SET.
  Variables operator_variables;
  /// Cordon's own files, where the view would show them.
  std::vector<std::string> hidden;
  std::set<std::string> toolchains;
  std::string shell;
};

/// Fails with `invalid_argument` for an allowed path that is missing or must not be allowed.
Result<Layout> plan_layout(const workspace::Workspace& workspace, const config::Settings& settings,
                           const Variables& host);

}  // namespace cordon::confinement
