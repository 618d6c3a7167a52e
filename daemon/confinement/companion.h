#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "policy/permission.h"

namespace cordon::confinement {

/// Something that the confinement saw or did, for the `diagnostics` of a command's result.
struct Finding {
  std::string code;
  /// "error" or "warning".
  std::string severity;
  std::string evidence;
  std::string suggested_fix;
  /// The permission that would have allowed it, if any. The result then has the call that asks for it.
  std::optional<policy::Permission> permission;
  /// For `network`.
  std::vector<std::string> hosts;
};

/// Stays with one command from before its launch until its last process has gone, and is then destroyed.
/// The calls come one at a time, on a thread that other commands share, so they must be quick. They may be
/// missing only where the launch failed.
class Companion {
 public:
  virtual ~Companion() = default;

  /// The shell has ended, or was killed. Comes before the result that says so.
  virtual void on_exit() {}
  /// The last process has gone. Also comes at shutdown.
  virtual void on_gone() {}
  /// What is new since the last call. Asked for each result.
  virtual std::vector<Finding> take_findings() = 0;
};

using Companions = std::vector<std::unique_ptr<Companion>>;

}  // namespace cordon::confinement
