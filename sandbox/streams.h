// How a command's stdin, stdout and stderr are connected.

#pragma once

#include <cstdint>

namespace cordon::sandbox {

/// The kind of controlling terminal that a command gets.
enum class Terminal : uint8_t {
  /// None. For Cordon's own helpers, such as git behind the git tools.
  none,
  /// No echo and no output processing, which would slow output about five times. Input is line by line, and
  /// Ctrl-C and Ctrl-D work.
  plain,
  /// As a terminal emulator sets it up.
  interactive,
};

/// What one of stdin, stdout and stderr is connected to.
enum class Stream : uint8_t {
  /// The controlling terminal.
  terminal,
  /// A terminal of its own, so that the stream stays apart and isatty() still holds. Only for stderr.
  second_terminal,
  pipe,
  /// LaunchDescriptors::streams has it. Either all three are passed, or none.
  passed,
};

struct Streams {
  Terminal terminal = Terminal::none;
  Stream input = Stream::pipe;
  Stream output = Stream::pipe;
  Stream errors = Stream::pipe;
  uint16_t rows = 24;
  uint16_t columns = 80;
};

}  // namespace cordon::sandbox
