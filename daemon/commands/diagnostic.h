// What a command's result says about the sandbox. The layers and the advice on a failure both produce it.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/permission.h"

namespace cordon::commands {

/// Something that the sandbox did or may have caused, for the `diagnostics` of a command's result.
struct Diagnostic {
  std::string code;
  /// "error" or "warning".
  std::string severity;
  /// The line, or the fact, that the advice rests on.
  std::string evidence;
  std::string suggested_fix;
  /// The permission that would have allowed it, if any, with the `hosts` or the `path` to ask for.
  std::optional<policy::Permission> permission;
  std::vector<std::string> hosts;
  std::string path;
};

using Diagnostics = std::vector<Diagnostic>;

}  // namespace cordon::commands
