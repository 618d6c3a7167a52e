// Building a Landlock ruleset and entering it, for commands and for the daemon alike.

#pragma once

#include <linux/landlock.h>

#include <cstdint>
#include <string>

#include "base/error.h"
#include "base/fd.h"

namespace cordon::sandbox {

// Newer than the header of Debian 12, which stops at ABI 2. From include/uapi/linux/landlock.h.
inline constexpr uint64_t access_truncate = 1ULL << 14;
inline constexpr uint64_t access_ioctl_device = 1ULL << 15;
inline constexpr uint64_t access_resolve_unix = 1ULL << 16;
inline constexpr uint64_t scope_abstract_unix_socket = 1ULL << 0;
inline constexpr uint64_t scope_signal = 1ULL << 1;

/// A Landlock ruleset that handles every filesystem right of the running kernel.
class Ruleset {
 public:
  /// `scopes` are ignored before ABI 6.
  static Result<Ruleset> create(uint64_t scopes);

  /// Leaves out the rights that the kernel lacks, and for a file those that only a folder can have.
  Result<> allow(int target, uint64_t rights) const;
  /// A path that is gone, or that a guard or a symlink stands in front of, gets no rule, and so no access.
  Result<> allow(const std::string& path, uint64_t rights) const;

  Fd release() { return std::move(fd_); }

 private:
  Fd fd_;
  uint64_t handled_ = 0;
};

/// Puts the calling thread in a new domain. A process cannot trace one outside its own, nor signal one from
/// ABI 6 on. Makes one system call and sets errno, so a vfork child or a signal handler may use it.
bool enter_domain(int ruleset);

}  // namespace cordon::sandbox
