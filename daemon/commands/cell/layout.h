#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "commands/cell/own_files.h"
#include "commands/cell/slot.h"
#include "commands/cell/variables.h"
#include "sandbox/launch.h"
#include "settings/settings.h"
#include "workspace/root/workspace.h"

namespace cordon::cell {

/// Where a cell is going to run.
struct CellLocation {
  sandbox::Tier tier = sandbox::Tier::full;
  /// Those of a Slot.
  std::string folder;
  std::string run_folder;
};

/// What every command of one cell sees. Working it out creates nothing.
struct Layout {
  sandbox::Tier tier = sandbox::Tier::full;
  sandbox::View view;
  /// Cordon's files for commands, the host folder for them, and that folder as commands see it.
  std::vector<OwnFile> own_files;
  std::string own_source;
  std::string own_folder;
  /// The host folder through which `apply_patch` reaches the daemon, by the FIFO `requests`.
  std::string mail_source;
  /// The environment before the terminal's, the operator's and the command's own variables.
  Variables variables;
  /// --env and SHELL_ENV_SET.
  Variables operator_variables;
  /// Cordon's state and configuration, and toolchains' credentials, where the view would show them.
  std::vector<std::string> hidden;
  /// The real path of the audit log, which no grant may open. Empty where there is none.
  std::string audit_log;
  /// Nor may a grant open these.
  SettingsFiles settings_files;
  /// The host folders that commands can change.
  std::vector<std::string> writable;
  /// Allowed paths that do not exist, and so are left out.
  std::vector<std::string> missing;
  std::set<std::string> toolchains;
  std::string shell;
};

/// Fails with `invalid_argument` for a path that must not be allowed.
Result<Layout> plan_layout(const workspace::Workspace& workspace, const settings::Settings& settings,
                           const Variables& host, const CellLocation& location);

/// The system alone. No command can influence it, so it can tell whether a tier works on this machine.
Layout plan_bare_layout(const CellLocation& location);

}  // namespace cordon::cell
