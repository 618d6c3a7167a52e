// The entry by which a client starts Cordon. A project's entry names no folder, so that it can be committed
// and serves whichever clone or worktree the client is started in.

#pragma once

#include <string>
#include <string_view>

#include "setup/clients/clients.h"
#include "setup/edit/record.h"

namespace cordon::setup {

/// "cordon" where that name leads to this very program, and otherwise its path. An entry for the user is read
/// with any PATH, so there only the system's folders count.
Result<std::string> own_program(bool is_for_user);

/// Where a client with this process's PATH finds a program. Empty if it would not.
std::string find_on_path(std::string_view program);

Result<Entry> server_entry(const Target& target, const workspace::UserFolders& user);

/// Whether two entries differ at most in what may differ between two users of one entry: the variables that
/// it passes on, and whether the client starts without Cordon.
bool is_same_entry(boost::json::value one, boost::json::value other);

/// Has `wanted` pass on the variables that `existing` does, besides its own.
void keep_added_variables(boost::json::value& wanted, const boost::json::value& existing);

/// The workspace for `--workspace-with FILE`. The search stays below the home folder, and gives "." if it
/// fails.
std::string find_project(std::string_view file);

}  // namespace cordon::setup
