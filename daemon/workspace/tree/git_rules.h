// Finds the paths that belong to Git in a workspace: its data, and the files from which it runs programs.

#pragma once

#include <span>
#include <string>
#include <vector>

#include "workspace/root/workspace.h"
#include "workspace/tree/rule.h"

namespace cordon::tree {

struct GitPlaces {
  /// Some may lie outside the workspace.
  std::vector<Rule> rules;
  /// The repositories, for find_git_programs().
  std::vector<git_data::GitLayout> repositories;
};

/// Whether it is a `.git`. The staging folder of a patch has that name too, and does not count while it has
/// no HEAD, without which git takes no notice of it.
bool is_repository(const workspace::Workspace& workspace, const Entry& entry);

/// Every `.git` among `entries`, what it points to, and the workspace's own repository.
GitPlaces find_git_data(const workspace::Workspace& workspace, std::span<const Entry> entries);

/// The hooks of `repositories` and of their submodules, what symlinks among those lead to, and what
/// `core.hooksPath` and `include.path` name, whether or not it exists.
std::vector<Rule> find_git_programs(const workspace::Workspace& workspace,
                                    std::span<const git_data::GitLayout> repositories);

}  // namespace cordon::tree
