// Planning what the commands of a cell see: the view, the environment and Cordon's own files. The plan keeps
// the files that the daemon relies on away from commands, or is refused.

#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "commands/cell/slot.h"
#include "commands/cell/toolchains.h"
#include "commands/cell/variables.h"
#include "policy/hosts.h"
#include "sandbox/launch.h"
#include "settings/settings.h"
#include "workspace/root/workspace.h"

namespace cordon::cell {

/// The files that the settings name, as they spell them.
struct SettingsFiles {
  /// Commands must not read these. The configuration file can hold a token or a password.
  std::vector<std::string> secret;
  /// Commands must not change these.
  std::vector<std::string> all;
};

/// The one place in Layout::own_folder where the daemon adds files, which go with the user's credentials.
inline constexpr std::string_view proxy_files = "proxy";

/// Where a cell is going to run.
struct CellLocation {
  sandbox::Tier tier = sandbox::Tier::full;
  /// See Slot::folder() and Slot::run_folder().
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
  /// The host folder through which the shell's `apply_patch` reaches the daemon, by the FIFO `requests`.
  std::string patch_source;
  /// See sandbox::CellPlan.
  std::string private_folders;
  /// The system's git, and another that comes first on PATH, as commands run them without the shim. Either
  /// may be empty.
  std::string system_git;
  std::string other_git;
  /// The environment before the terminal's, the operator's and the command's own variables.
  Variables variables;
  /// --env and SHELL_ENV_SET.
  Variables operator_variables;
  /// Cordon's state and configuration, and toolchains' credentials, where the view would show them.
  std::vector<std::string> hidden;
  /// Caches in which private files may yet appear.
  std::vector<Cache> mixed_caches;
  /// The real path of the audit log, which no grant may open. Empty where there is none.
  std::string audit_log;
  /// No grant may open these either.
  SettingsFiles settings_files;
  /// The host folders that commands can change.
  std::vector<std::string> writable;
  /// Allowed paths that do not exist, and so are left out.
  std::vector<std::string> missing;
  std::set<std::string> toolchains;
  /// What `package_registries` opens: the toolchains' public ones, and those that the user's own files name.
  std::vector<policy::Destination> registries;
  std::vector<policy::Destination> mirrors;
  /// See Registries::authorities.
  Variables mirror_authorities;
  /// For renew_home_copies(), and the host folder that is the sandbox's home.
  std::vector<OwnFile> home_copies;
  std::string home_source;
  std::string shell;
};

/// Hides the private files that have appeared in caches since the layout was planned.
void hide_new_private_files(const Layout& layout, sandbox::Launch& launch);

/// The part of PATH that no command can put a program on.
std::string unwritable_search_path(const Layout& layout);

/// Fails with `invalid_argument` for a path that must not be allowed.
Result<Layout> plan_layout(const workspace::Workspace& workspace, const settings::Settings& settings,
                           const Variables& host, const CellLocation& location);

/// Refuses the grant of a real path that holds the audit log or a file that configures Cordon. Whoever
/// approves a folder seldom thinks of them, and with the token or the password an agent could answer its own
/// prompts.
Result<> check_grant_exposes_no_own_file(const Layout& layout, const std::string& path, bool writable);

/// The system alone. No command can influence it, so it can tell whether a tier works on this machine.
Layout plan_bare_layout(const CellLocation& location);

}  // namespace cordon::cell
