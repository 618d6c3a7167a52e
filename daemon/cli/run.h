// `cordon run`: runs one program in the sandbox, on the user's terminal.

#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "server/setup.h"

namespace cordon::cli {

struct RunCommand {
  std::vector<std::string> words;
  std::vector<std::string> permissions;
};

/// `cordon run`. Gives the command's exit status, or 128 plus the signal that ended it.
Result<int> run_in_sandbox(const server::Setup& setup, const RunCommand& command);

}  // namespace cordon::cli
