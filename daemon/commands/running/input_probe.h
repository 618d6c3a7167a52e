// Whether a command is waiting for input, judged from what init sees and what the terminal shows.

#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string_view>

#include "commands/running/loop.h"
#include "sandbox/process.h"

namespace cordon::commands {

/// The evidence for whether a command waits for input.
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

/// Decides when to ask init what a command is doing, and keeps what is known. Each question costs a walk
/// through /proc, so they come at once after input or a prompt and then ever more slowly.
class InputProbe {
 public:
  /// `ask` sends the question. Its answer goes to note_answer().
  InputProbe(Loop& loop, std::function<void()> ask);

  /// Questions are asked only while a call waits.
  void start(Clock::duration first_delay);
  void stop();

  void note_input(Signs::Typed typed);
  void note_output(bool at_prompt);
  /// An answer to a question from before the last input says nothing.
  void note_answer(sandbox::InputWait wait);

  /// `signs` need only say what this does not know: the terminal's state and what the caller expects.
  bool waits_for_input(Signs signs) const;
  sandbox::InputWait last_answer() const { return wait_; }

 private:
  void schedule();

  std::function<void()> ask_;
  Timer timer_;
  bool active_ = false;
  bool asking_ = false;
  bool question_is_stale_ = false;
  sandbox::InputWait wait_ = sandbox::InputWait::none;
  Signs::Typed typed_ = Signs::Typed::nothing;
  bool at_prompt_ = false;
  Clock::time_point eager_since_;
  Clock::time_point silent_since_ = Clock::now();
  Clock::time_point answered_at_;
};

}  // namespace cordon::commands
