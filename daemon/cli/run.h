// `cordon run`: runs one program in the sandbox, on the user's terminal.

#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "permissions/approved_command.h"
#include "sandbox/streams.h"
#include "server/setup.h"

namespace cordon::cli {

struct RunCommand {
  std::vector<std::string> words;
  std::vector<std::string> permissions;
};

/// The command that runs `words` in the current folder, for the person at these streams.
permissions::Command command_of_user(const server::Setup& setup, const std::vector<std::string>& words,
                                     const sandbox::Streams& streams);

/// What --permission names.
Result<policy::Permissions> extra_permissions(const std::vector<std::string>& names);

/// `cordon run`. Gives the command's exit status, or 128 plus the signal that ended it.
Result<int> run_in_sandbox(const server::Setup& setup, const RunCommand& command);

}  // namespace cordon::cli
