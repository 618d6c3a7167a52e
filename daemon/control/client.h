// The terminal's end of the control channel.

#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "control/messages.h"

namespace cordon::control {

inline constexpr std::chrono::milliseconds usual_time_limit{3000};

template <class T>
struct Reply {
  /// The name by which ask() finds it.
  std::string daemon;
  Result<T> answer;

  /// As the daemon sees it.
  std::string pid() const { return daemon.substr(0, daemon.find('-')); }
};

/// Asks every daemon of the workspace at once, so one that is stopped delays no other's answer.
std::vector<Reply<boost::json::value>> ask_all(const std::string& state_folder, const Question& question,
                                               std::chrono::milliseconds time_limit = usual_time_limit);

/// `not_found` if that daemon has ended.
Result<boost::json::value> ask(const std::string& state_folder, const std::string& daemon,
                               const Question& question);

using Daemon = Reply<Status>;

std::vector<Daemon> list_daemons(const std::string& state_folder);

}  // namespace cordon::control
