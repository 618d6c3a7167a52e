// The digest of the running build, for --identity-json and --require-digest.

#pragma once

#include <map>
#include <string>

#include "base/error.h"

namespace cordon::audit {

/// What tells one build of Cordon from another, wherever it is installed.
struct Identity {
  /// Each program's SHA-256, by its name.
  std::map<std::string, std::string> programs;
  /// The SHA-256 of what `sha256sum` prints for those programs, in the order of their names.
  std::string digest;
};

/// Hashes the running program and its helpers. `helpers` has, by name, the descriptors that they are run
/// from, so replacing a file afterwards changes nothing.
Result<Identity> identify(std::map<std::string, int> helpers);

}  // namespace cordon::audit
