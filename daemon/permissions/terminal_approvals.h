#pragma once

#include <string>

#include "base/error.h"
#include "permissions/request.h"
#include "workspace/root/workspace.h"

// The daemon writes the grant store, so a daemon that has been taken over could forge any grant in it. A path
// that a person approves in a terminal is therefore also noted in the cache folder, which the daemon cannot
// write, and the broker goes by that.
namespace cordon::permissions {

/// Notes a person's yes to a request for a path, or takes the note away after a no. Does nothing for other
/// requests.
Result<> note_terminal_answer(const workspace::Workspace& workspace, const Record& record);

bool is_approved_in_terminal(const workspace::Workspace& workspace, const std::string& path, bool writable);

/// Whether a real path lies in a hidden entry of the home folder, or in the user's configuration or state.
/// Keys and start-up files live there, so a prompt, whose answer passes through the daemon, cannot grant it.
bool is_beyond_prompts(const workspace::UserFolders& user, const std::string& path);

}  // namespace cordon::permissions
