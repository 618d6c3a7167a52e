// Decides whether Cordon runs one call of git beside the command that made it, with `.git` writable.

#pragma once

#include <functional>
#include <optional>
#include <string>

#include "permissions/approved_command.h"
#include "policy/git_commands.h"
#include "workspace/root/workspace.h"

namespace cordon::permissions {

/// Says whether the calling command can write a Git folder by itself.
using IsWritable = std::function<bool(const std::string& git_folder)>;

policy::GitCommand read_git_call(const GitCall& call);

/// Where git would work when it is called from `folder`.
std::string folder_of(const policy::GitCommand& git, std::string folder,
                      const workspace::Workspace& workspace);

/// The repository in which git would work when it is called from `start`, if the command cannot write it.
std::optional<git_data::GitLayout> guarded_repository_at(const workspace::Workspace& workspace,
                                                         const policy::GitCommand& git,
                                                         const std::string& start,
                                                         const IsWritable& is_writable);

/// What git may do, or nothing if it is not served. Adjusts `call` to what must run.
std::optional<Allowance> judge_git_call(const workspace::Workspace& workspace,
                                        const policy::Surroundings& surroundings, const Allowance& caller,
                                        GitCall& call, const IsWritable& is_writable);

}  // namespace cordon::permissions
