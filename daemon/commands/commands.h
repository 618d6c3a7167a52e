#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "confinement/launcher.h"

namespace cordon::commands {

inline constexpr size_t max_live_commands = 128;
inline constexpr size_t max_kept_stream_bytes = size_t{64} << 20;
inline constexpr size_t max_kept_bytes = size_t{1} << 30;

struct LiveCommand {
  std::string id;
  std::string cmd;
  int64_t elapsed_ms = 0;
};

/// The commands of one workspace. Destroying it kills them all and waits until they have gone.
class Commands {
 public:
  /// Output is spooled to unnamed files in `spool_folder`, which is created on first need.
  Commands(confinement::Launcher& /*launcher*/, const std::string& /*spool_folder*/) {}

  std::vector<LiveCommand> live() const { return {}; }
};

}  // namespace cordon::commands
