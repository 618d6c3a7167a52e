// Turns the signals that stop a server into an event for its loop.

#pragma once

#include <array>
#include <chrono>
#include <csignal>

#include "base/error.h"

namespace cordon::protocol {

/// How long a server that was told to stop waits for its last answers to leave.
inline constexpr std::chrono::seconds stop_timeout{2};

/// While it lives, SIGINT, SIGTERM and SIGHUP make a descriptor readable, whichever thread they reach.
/// SIGPIPE is ignored from then on, so that a client that has gone shows as a failed write.
class StopSignals {
 public:
  StopSignals() = default;
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  /// Starts watching, and gives the descriptor, which is never to be closed.
  Result<int> watch();
  /// Takes the signals that have come from the descriptor. True if that was one SIGTERM and nothing else.
  static bool take_lone_sigterm();

 private:
  static constexpr std::array numbers{SIGINT, SIGTERM, SIGHUP};
  std::array<struct sigaction, numbers.size()> previous_{};
  bool watching_ = false;
};

}  // namespace cordon::protocol
