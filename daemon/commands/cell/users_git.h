// The copy of the user's own Git set-up that commands get: what changes git's results, and no credential.

#pragma once

#include <string>
#include <vector>

#include "commands/cell/slot.h"
#include "workspace/git_data/config_syntax.h"
#include "workspace/root/workspace.h"

namespace cordon::cell {

struct UsersGit {
  /// For the sandbox's configuration. Each `includeIf` stays one, so git decides whether it holds each time
  /// that it runs.
  git_data::GitSettings settings;
  /// What the settings name: included settings, attributes and hooks.
  std::vector<OwnFile> files;
};

/// `own_folder` is where commands see the files.
UsersGit copy_users_git(const workspace::Workspace& workspace, const std::string& own_folder);

}  // namespace cordon::cell
