// The copy of the user's own Git set-up that commands get: what changes git's results, and no credential.

#pragma once

#include <map>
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
  /// When and how to sign, and whether the user does so at all.
  git_data::GitSettings signing;
  bool signs = false;
  /// What the settings name: included settings, attributes and hooks.
  std::vector<OwnFile> files;
  /// The repository's own settings override those, and may name a path outside too. This gives, for each such
  /// path, the copy among `files` that must be mounted there.
  std::map<std::string, std::string> stand_ins;
};

/// `own_folder` is where commands see the files.
UsersGit copy_users_git(const workspace::Workspace& workspace, const std::string& own_folder);

}  // namespace cordon::cell
