#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/permission.h"

namespace cordon::commands {

/// Advice on a failure that the sandbox may have caused.
struct Diagnostic {
  std::string code;
  std::string severity;
  /// The line, or the fact, that the advice rests on.
  std::string evidence;
  std::string suggested_fix;
  /// The permission that would have allowed it, if any, with the `hosts` or the `path` to ask for.
  std::optional<policy::Permission> permission;
  std::vector<std::string> hosts;
  std::string path;
};

/// What is known about a command when its shell has ended.
struct Ending {
  std::string_view cmd;
  bool failed = false;
  /// The ends of its streams.
  std::string_view output;
  std::string_view errors;
  bool had_git_write = false;
  /// The ids of the other commands that are alive.
  std::vector<std::string> other_commands;
};

/// At most one for each code, and none without evidence.
std::vector<Diagnostic> diagnose(const Ending& ending);

}  // namespace cordon::commands
