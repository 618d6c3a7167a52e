#include "commands/terminal/escape_parser.h"

#include <algorithm>
#include <clocale>
#include <cstring>
#include <cwchar>

#include "base/text.h"

namespace cordon::commands {
namespace {

constexpr std::string_view replacement_character = "\xEF\xBF\xBD";
constexpr char escape_byte = '\x1b';

bool is_plain(char byte) {
  return (byte >= ' ' && byte <= '~') || byte == '\n' || byte == '\t' || byte == '\0';
}

/// U+0080 to U+009F, which some terminals obey.
bool is_c1_control(std::string_view character) {
  return character[0] == '\xC2' && static_cast<unsigned char>(character[1]) < 0xA0;
}

/// Nearly all output passes through here, so it tests 16 bytes at a time.
size_t plain_length(std::string_view bytes) {
  using Block = signed char __attribute__((vector_size(16)));
  size_t at = 0;
  for (Block block{}; bytes.size() - at >= sizeof block; at += sizeof block) {
    std::memcpy(&block, bytes.data() + at, sizeof block);
    const Block plain = ((block >= ' ') & (block <= '~')) | (block == '\n') | (block == '\t') | (block == 0);
    std::array<uint64_t, 2> halves{};
    std::memcpy(halves.data(), &plain, sizeof plain);
    if ((halves[0] & halves[1]) != UINT64_MAX) break;
  }
  while (at < bytes.size() && is_plain(bytes[at])) ++at;
  return at;
}

size_t text_length(std::string_view bytes) {
  size_t at = 0;
  while (at < bytes.size()) {
    if (is_plain(bytes[at])) {
      at += plain_length(bytes.substr(at));
      continue;
    }
    const size_t length = utf8_sequence_length(bytes.substr(at));
    if (length < 2 || is_c1_control(bytes.substr(at))) break;
    at += length;
  }
  return at;
}

}  // namespace

void EscapeParser::feed(std::string_view bytes, TerminalSink& sink) {
  while (!bytes.empty()) {
    if (state_ == State::ground) {
      bytes.remove_prefix(take_text(bytes, sink));
    } else if (state_ == State::character ? take_continuation(bytes[0], sink)
                                          : take_escaped(bytes[0], sink)) {
      bytes.remove_prefix(1);
    } else {
      state_ = State::ground;
    }
  }
}

void EscapeParser::finish(TerminalSink& sink) {
  if (state_ == State::character) sink.text(replacement_character);
  state_ = State::ground;
}

size_t EscapeParser::take_text(std::string_view bytes, TerminalSink& sink) {
  if (const size_t length = text_length(bytes); length > 0) {
    sink.text(bytes.substr(0, length));
    return length;
  }
  const char byte = bytes[0];
  if (byte == '\r') {
    sink.carriage_return();
  } else if (byte == '\b') {
    sink.backspace();
  } else if (byte == '\v' || byte == '\f') {
    sink.text("\n");
  } else if (byte == escape_byte) {
    take_escaped(byte, sink);
  } else if (announced_length(byte) > 1) {
    character_.assign(1, byte);
    state_ = State::character;
  } else if (static_cast<unsigned char>(byte) >= 0x80) {
    sink.text(replacement_character);
  }
  return 1;
}

/// False if the byte belongs to what follows.
bool EscapeParser::take_continuation(char byte, TerminalSink& sink) {
  if (!continues_character(byte)) {
    sink.text(replacement_character);
    return false;
  }
  character_ += byte;
  if (character_.size() < announced_length(character_[0])) return true;
  state_ = State::ground;
  if (!is_c1_control(character_)) sink.text(is_utf8(character_) ? character_ : replacement_character);
  return true;
}

/// False if the byte breaks the sequence off. A line end always does, so that a stray ESC in binary output
/// cannot swallow the lines after it.
bool EscapeParser::take_escaped(char byte, TerminalSink& sink) {
  if (byte == escape_byte) {
    state_ = State::escape;
    sequence_ = {};
    return true;
  }
  if (state_ == State::string) return byte != '\a' && byte != '\n';
  if (byte < ' ' || byte > '~') return false;
  if (state_ == State::escape) {
    take_escape_byte(byte, sink);
  } else {
    take_sequence_byte(byte, sink);
  }
  return true;
}

void EscapeParser::take_escape_byte(char byte, TerminalSink& sink) {
  if (byte < '0') {
    sequence_.intermediate = byte;
  } else if (sequence_.intermediate == 0 && byte == '[') {
    state_ = State::sequence;
  } else if (sequence_.intermediate == 0 && std::string_view("]PX^_").contains(byte)) {
    state_ = State::string;
  } else {
    state_ = State::ground;
    sink.escape(sequence_.intermediate, byte);
  }
}

void EscapeParser::take_sequence_byte(char byte, TerminalSink& sink) {
  auto& parameters = sequence_.parameters;
  if (byte < '0') {
    sequence_.intermediate = byte;
  } else if (byte <= '9') {
    sequence_.count = std::max<size_t>(sequence_.count, 1);
    if (sequence_.count > parameters.size()) return;
    uint16_t& parameter = parameters.at(sequence_.count - 1);
    parameter = static_cast<uint16_t>(std::min(parameter * 10 + (byte - '0'), 9999));
  } else if (byte <= ';') {
    sequence_.count = std::max<size_t>(sequence_.count, 1) + 1;
  } else if (byte <= '?') {
    sequence_.leader = byte;
  } else {
    state_ = State::ground;
    sequence_.final = byte;
    sequence_.count = std::min(sequence_.count, parameters.size());
    sink.sequence(sequence_);
  }
}

size_t character_width(std::string_view character) {
  if (character.size() == 1) return character[0] == '\0' ? 0 : 1;
  // The daemon's own locale may know nothing beyond ASCII.
  static const locale_t unicode = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (unicode == nullptr) return 1;
  wchar_t point = static_cast<unsigned char>(character[0]) & (0x7F >> character.size());
  for (const char byte : character.substr(1)) point = point << 6 | (byte & 0x3F);
  const locale_t previous = ::uselocale(unicode);
  const int width = ::wcwidth(point);
  ::uselocale(previous);
  return width < 0 ? 1 : width;
}

}  // namespace cordon::commands
