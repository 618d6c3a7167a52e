#include "commands/running/input_probe.h"

#include <algorithm>
#include <utility>

namespace cordon::commands {
namespace {

constexpr Clock::duration shortest_probe_delay = std::chrono::microseconds(500);
constexpr Clock::duration longest_probe_delay = std::chrono::milliseconds(100);

}  // namespace

InputProbe::InputProbe(Loop& loop, std::function<void()> ask) : ask_(std::move(ask)), timer_(loop) {}

void InputProbe::start(Clock::duration first_delay) {
  active_ = true;
  wait_ = sandbox::InputWait::none;
  eager_since_ = Clock::now() - 2 * first_delay;
  schedule();
}

void InputProbe::stop() {
  active_ = false;
  timer_.cancel();
}

void InputProbe::note_input(Signs::Typed typed) {
  typed_ = typed;
  at_prompt_ = false;
  wait_ = sandbox::InputWait::none;
  question_is_stale_ = asking_;
  silent_since_ = Clock::now();
}

void InputProbe::note_output(bool at_prompt) {
  const bool new_prompt = at_prompt && !at_prompt_;
  at_prompt_ = at_prompt;
  wait_ = sandbox::InputWait::none;
  silent_since_ = Clock::now();
  if (!new_prompt) return;
  eager_since_ = silent_since_;
  schedule();
}

void InputProbe::note_answer(sandbox::InputWait wait) {
  asking_ = false;
  wait_ = std::exchange(question_is_stale_, false) ? sandbox::InputWait::none : wait;
  answered_at_ = Clock::now();
  schedule();
}

bool InputProbe::waits_for_input(Signs signs) const {
  signs.wait = wait_;
  signs.typed = typed_;
  signs.at_prompt = at_prompt_;
  const auto silence = silence_needed(signs);
  return silence && answered_at_ - silent_since_ >= *silence;
}

void InputProbe::schedule() {
  if (!active_ || asking_) return;
  timer_.start(std::clamp((Clock::now() - eager_since_) / 2, shortest_probe_delay, longest_probe_delay),
               [this] {
                 asking_ = true;
                 ask_();
               });
}

}  // namespace cordon::commands
