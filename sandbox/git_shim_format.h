// What the `git` of the sandbox and the daemon say to each other through a command's door.
//
// The shim sends a Call with its stdin, stdout and stderr, and then strings that each end in a NUL: its
// folder, its arguments and its environment. It gets an Answer and `size` bytes. After `started` it sends one
// byte for each signal that it gets, until a second Answer comes.

#pragma once

#include <cstdint>

namespace cordon::git_shim {

/// In the full tier the shim is mounted over the system's git, which is then here.
inline constexpr const char* system_git = "/.cordon/git";
/// Where PATH has another git first, a second copy of the shim comes before it. These are that copy, and a
/// symlink to that git.
inline constexpr const char* second_shim = "/.cordon/own/bin/git";
inline constexpr const char* other_git = "/.cordon/own/git/other";

struct Call {
  uint32_t size = 0;
  uint32_t arguments = 0;
  uint32_t umask = 0;
  uint32_t wants_other_git = 0;
};

struct Answer {
  enum class Kind : uint32_t {
    /// The bytes are arguments to put first, each with its NUL.
    run_it_yourself,
    started,
    /// For these two, the bytes go to stderr.
    exited,
    killed,
  };

  Kind kind = Kind::run_it_yourself;
  /// The exit status or the signal.
  int32_t value = 0;
  uint32_t size = 0;
};

}  // namespace cordon::git_shim
