#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "commands/running/loop.h"
#include "commands/terminal/cleaner.h"
#include "commands/terminal/escape_parser.h"
#include "commands/terminal/screen.h"
#include "commands/terminal/spool.h"

namespace cordon::commands {

/// One descriptor that a command writes to, and the way from there to a spool, a screen or both.
class Output final : private TerminalSink {
 public:
  /// A pipe, whose bytes are kept as they are.
  Output(Fd source, Spool& spool);
  /// A terminal that is only drawn.
  Output(Fd source, Screen& screen);
  /// A terminal that is drawn, and kept as cleaned text.
  Output(Fd source, Screen& screen, Spool& spool, size_t columns, bool wraps);

  /// Calls `ready` whenever there is something to read.
  void watch(Loop& loop, std::function<void()> ready);
  /// Reads what is there now, stopping after about `limit` bytes. False if there was nothing.
  bool read(size_t limit);
  /// Moves the lines that the program might still have redrawn into the spool.
  void flush();
  /// The same, when no more will be read.
  void finish();

  /// After finish(). Closing a terminal can take the kernel a while, so the caller chooses where.
  Fd take_descriptor() { return std::move(source_); }

  /// What flush() would add.
  std::string held_back() const { return cleaner_ ? cleaner_->held_back() : ""; }
  /// The end of the cursor's line.
  std::string_view before_cursor() const;

 private:
  void take(std::string_view bytes);

  void text(std::string_view text) override;
  void carriage_return() override;
  void backspace() override;
  void escape(char intermediate, char final) override;
  void sequence(const ControlSequence& sequence) override;

  /// Stays open after the end of the output, since closing a terminal hangs it up.
  Fd source_;
  std::optional<Watch> watch_;
  bool ended_ = false;
  Spool* raw_spool_ = nullptr;
  std::string raw_end_;
  bool pipe_widened_ = false;
  Screen* screen_ = nullptr;
  EscapeParser parser_;
  std::optional<Cleaner> cleaner_;
};

}  // namespace cordon::commands
