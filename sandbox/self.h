#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/error.h"

// How the daemon and the proxy confine themselves, against a bug in what parses a client's or a command's
// bytes.
namespace cordon::sandbox {

/// A file, or a folder with all below it, that the daemon goes on using.
struct PathRule {
  enum class Access : uint8_t {
    /// The names in folders.
    list,
    read,
    /// Also creating, renaming and removing. Nothing can be executed, with any access.
    write,
    /// Sending to Unix sockets there, through a socket that is open already. "@" stands for the abstract
    /// ones.
    send,
  };

  Access access = Access::read;
  /// Absolute. Symlinks are followed once, now, and a path that does not exist is skipped.
  std::string path;
};

struct SelfConfinement {
  std::vector<std::string> layers;
  /// What this kernel or this build lacks.
  std::vector<std::string> not_enforced;
};

/// What the C library and OpenSSL go on reading. None of it holds `home`.
std::vector<PathRule> system_rules(const std::string& home);

/// Confines every thread of this process for good: files to `rules`, no new process or program, no new Unix
/// socket, no tracing either way, and of root's capabilities only those over files and ports. Descriptors
/// that are open stay usable. After an error the process is half confined, and must end.
Result<SelfConfinement> confine_self(const std::vector<PathRule>& rules);

}  // namespace cordon::sandbox
