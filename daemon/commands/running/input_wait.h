#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "sandbox/process.h"

// Whether a command is waiting for input, judged from what init sees and what the terminal shows.
namespace cordon::commands {

struct Signs {
  sandbox::InputWait wait = sandbox::InputWait::none;
  /// Since the last input, the program has left its cursor after what looks like a prompt.
  bool at_prompt = false;
  bool full_screen = false;
  /// Stdin is a pipe, or a terminal that hands over whole lines.
  bool plain_stream = false;
  enum class Typed { nothing, keys, line } typed = Typed::nothing;
  /// The caller waits for a pattern, and so expects more output.
  bool expects_output = false;
};

/// How long the command must have been silent for these signs to count. Nothing if they never do.
std::optional<std::chrono::milliseconds> silence_needed(const Signs& signs);

bool looks_like_prompt(std::string_view before_cursor);

}  // namespace cordon::commands
