// What git needs in the sandbox, and what keeps its data safe there.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/cell/slot.h"
#include "commands/cell/variables.h"
#include "sandbox/view.h"
#include "settings/settings.h"
#include "workspace/root/workspace.h"

namespace cordon::cell {

/// The git in the system's folders, which no command can have replaced.
std::optional<std::string> find_system_git();

/// The user's identity and harmless preferences. Commands see these files in `own_folder`, which is
/// `own_source` on the host. Those that must also be elsewhere are added to `entries`.
std::vector<OwnFile> git_files(const workspace::Workspace& workspace, const std::string& own_folder,
                               const std::string& own_source, sandbox::View& entries);

/// The repository's data where it lies outside the workspace.
sandbox::View git_entries(const workspace::Workspace& workspace, settings::GitAccess access);

/// Points git at those files. They stand in for the system's configuration, so `git config --global` works.
Variables git_variables(const std::string& own_folder);

/// For a git that has more rights than the commands that can write the home folder: it reads no
/// configuration from there. `search_path` is PATH, which then finds the system's git first.
Variables trusted_git_variables(const std::string& own_folder, const std::string& search_path);

/// Without `git_write` the repository's data is read-only. With it, its hooks still are.
std::vector<sandbox::Guard> git_guards(const workspace::Workspace& workspace, bool git_write,
                                       bool checks_out);

/// For a git that runs beside a command: it signs where the user's does.
void let_git_sign(Variables& variables, const std::string& own_folder);

}  // namespace cordon::cell
