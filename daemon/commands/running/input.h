// Writing to a command's stdin, whether that is a terminal or a pipe.

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/fd.h"
#include "commands/running/loop.h"

namespace cordon::commands {

/// A command's stdin. Nothing here blocks: what the command has no room for waits in a queue.
class Input {
 public:
  /// `terminal` is the master side of the controlling terminal, which must stay open until release().
  /// Input goes there unless there is a `pipe`.
  Input(Loop& loop, int terminal, Fd pipe);

  /// Takes all of `bytes` or none. A lone Ctrl-C overtakes queued input and discards it, as on a terminal.
  /// It also interrupts a command whose stdin is a pipe or closed, and a lone Ctrl-D closes a pipe.
  Result<> write(std::string bytes);
  /// Gives a pipe its whole input, byte for byte, and closes it.
  void supply(std::string bytes, bool stays_open);
  /// Ends the input after what is queued.
  void close();
  /// A terminal's end of input satisfies one reader only. This gives it to the next, a bounded number of
  /// times.
  void repeat_end();
  /// Types a terminal's answer to a query, if there is room for it.
  void answer(std::string_view bytes) const;
  /// The command has gone.
  void release();

  bool closed() const { return closed_; }
  size_t queued_bytes() const { return queue_.size() - sent_; }
  /// False while the program handles each key itself, as line editors and full-screen programs do.
  bool is_plain_stream() const;

 private:
  bool interrupt();
  void send_queue();
  bool send_to_terminal();
  bool send_to_pipe();
  void wait_for_room();

  Loop& loop_;
  int terminal_;
  bool piped_;
  Fd pipe_;
  std::string queue_;
  size_t sent_ = 0;
  /// How much of an unfinished line the terminal holds.
  size_t line_bytes_ = 0;
  bool closed_ = false;
  bool end_due_ = false;
  int ends_repeated_ = 0;
  /// A second descriptor for `room_`, since the terminal's own is being watched for output.
  Fd writable_;
  std::optional<Watch> room_;
};

}  // namespace cordon::commands
