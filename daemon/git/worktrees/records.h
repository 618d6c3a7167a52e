#pragma once

#include <string>
#include <vector>

#include "workspace/root/workspace.h"

namespace cordon::worktrees {

/// One folder of `<common directory>/worktrees`.
struct Record {
  std::string name;
  /// The absolute path of its work tree. Empty where git has not written that yet.
  std::string top;
};

/// Git's records of linked worktrees, whoever made them.
std::vector<Record> list_records(const git_data::GitLayout& git);

/// The folder for state that all the worktrees and subfolders of a repository share. No command can reach it.
std::string repository_state_folder(const workspace::Workspace& workspace);

}  // namespace cordon::worktrees
