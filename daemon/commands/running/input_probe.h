#pragma once

#include <functional>

#include "commands/running/input_wait.h"
#include "commands/running/loop.h"

namespace cordon::commands {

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
