#include "commands/running/input_probe.h"

#include <algorithm>
#include <utility>

namespace cordon::commands {

std::optional<std::chrono::milliseconds> silence_needed(const Signs& signs) {
  using namespace std::chrono_literals;
  if (signs.wait == sandbox::InputWait::none) return std::nullopt;
  const bool blocked = signs.wait == sandbox::InputWait::blocked;
  if (blocked && signs.at_prompt) return 0ms;

  // A server with stdin in its event loop, or a REPL that awaits a timer, polls and shows no prompt.
  const bool after_keys = signs.typed == Signs::Typed::keys;
  if (!blocked && !signs.at_prompt && !signs.full_screen && !after_keys) return std::nullopt;

  if (signs.expects_output) return 2s;
  if (signs.at_prompt) return 2ms;
  if (signs.full_screen) return blocked ? 10ms : 50ms;
  if (blocked && signs.plain_stream) return signs.typed == Signs::Typed::nothing ? 100ms : 0ms;
  // A line editor that has taken a line and shown no new prompt probably awaits a child or a socket.
  return after_keys ? 50ms : 2s;
}

bool looks_like_prompt(std::string_view before_cursor) {
  const std::string_view shown = before_cursor.substr(0, before_cursor.find_last_not_of(' ') + 1);
  if (shown.empty()) return false;
  const char last = shown.back();
  if (std::string_view(">$#:?").contains(last)) return true;
  if (shown.size() == before_cursor.size()) return false;
  // "... " continues a statement, and "Loading... " does not.
  if (last == '.') return shown.find_first_not_of(". ") == std::string_view::npos;
  return std::string_view(")]%|*+=").contains(last) || static_cast<unsigned char>(last) >= 0x80;
}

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
