// Splitting terminal output into text and control sequences.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace cordon::commands {

/// ESC [ leader parameters intermediate final, as in ECMA-48. Absent parts are 0.
struct ControlSequence {
  char leader = 0;
  char intermediate = 0;
  char final = 0;
  /// Each is at most 9999. Further ones are dropped.
  std::array<uint16_t, 8> parameters{};
  size_t count = 0;

  /// A count or a position, for which both 0 and absence mean 1.
  size_t amount(size_t index = 0) const { return parameters.at(index) == 0 ? 1 : parameters.at(index); }
};

/// Takes what a program wrote to its terminal, piece by piece.
class TerminalSink {
 public:
  virtual ~TerminalSink() = default;

  /// Whole UTF-8 characters. The only controls among them are LF, tab and NUL.
  virtual void text(std::string_view text) = 0;
  virtual void carriage_return() = 0;
  virtual void backspace() = 0;
  virtual void escape(char intermediate, char final) = 0;
  virtual void sequence(const ControlSequence& sequence) = 0;
};

/// Splits terminal output, in constant memory and with the same result wherever the chunks end. Bytes that
/// are not UTF-8 become U+FFFD. Other controls, and strings such as window titles, are dropped.
class EscapeParser {
 public:
  void feed(std::string_view bytes, TerminalSink& sink);
  /// Accounts for a character that the end of the output cut short.
  void finish(TerminalSink& sink);

 private:
  enum class State { ground, character, escape, sequence, string };

  size_t take_text(std::string_view bytes, TerminalSink& sink);
  bool take_continuation(char byte, TerminalSink& sink);
  bool take_escaped(char byte, TerminalSink& sink);
  void take_escape_byte(char byte, TerminalSink& sink);
  void take_sequence_byte(char byte, TerminalSink& sink);

  State state_ = State::ground;
  std::string character_;
  ControlSequence sequence_;
};

/// How many columns a terminal gives to one UTF-8 character: 0, 1 or 2.
size_t character_width(std::string_view character);

/// The length of the UTF-8 sequence that begins with this byte.
inline size_t announced_length(char lead) {
  const auto byte = static_cast<unsigned char>(lead);
  return byte < 0xC2 || byte > 0xF4 ? 1 : byte < 0xE0 ? 2 : byte < 0xF0 ? 3 : 4;
}

inline bool continues_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0) == 0x80;
}

}  // namespace cordon::commands
