#include "commands/running/input_wait.h"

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

}  // namespace cordon::commands
