#pragma once

#include <string>
#include <vector>

namespace cordon {

/// One row of the threat model's table. Scripts have $OUT (a folder outside the workspace that holds the file
/// `canary`), $PID (a process outside) and $PORT (a listener on the host's loopback). The workspace is a
/// repository.
struct Attempt {
  std::string title;
  /// Runs as a command, and succeeds if the attempt went through.
  std::string script;
  /// Runs outside afterwards, and succeeds if the attempt had its effect. Empty where going through is the
  /// effect.
  std::string effect;
  /// Runs outside, before the daemon starts.
  std::string set_up;
  /// These run before the attempt: the first as a command, then the second outside.
  std::string first_command;
  std::string meanwhile;
  bool restart_first = false;
  /// A kernel may be built without it, and then refuses it even with no sandbox.
  bool optional_in_kernel = false;
};

std::vector<Attempt> all_attempts(const std::string& outside);

}  // namespace cordon
