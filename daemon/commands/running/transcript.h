// Reading a command's output streams into spools and a screen, and handing each caller what is new.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "commands/running/loop.h"
#include "commands/running/types.h"
#include "commands/terminal/cleaner.h"
#include "commands/terminal/escape_parser.h"
#include "commands/terminal/screen.h"
#include "commands/terminal/spool.h"
#include "sandbox/process.h"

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
  /// Reads what is there now, until `is_enough` says so of the bytes so far. False if there was nothing.
  bool read(const std::function<bool(size_t)>& is_enough);
  /// Moves the lines that the program might still have redrawn into the spool.
  void flush();
  /// The same, when no more will be read.
  void finish();

  /// After finish(). Closing a terminal can take the kernel a while, so the caller chooses where.
  Fd take_descriptor() { return std::move(source_); }

  bool is_drawn() const { return screen_ != nullptr; }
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

/// All that one command has written, and how much of it callers have had.
class Transcript {
 public:
  /// How far a search for a pattern has got in each stream.
  struct Search {
    std::array<uint64_t, 2> from{};
    std::array<uint64_t, 2> searched{};
  };
  enum class Found { yes, no, not_yet };

  /// Takes the descriptors for output from `ends`, the terminal among them.
  Transcript(sandbox::StreamEnds& ends, const StartOptions& options, SpoolSpace& space,
             Screen::Answer answer);

  /// Reads output as it comes, and calls `changed` after each batch. Batches and drawing take short turns, so
  /// a command whose output is costly only slows itself.
  void pump(Loop& loop, const std::function<void()>& changed, std::function<void()> drawn);
  /// Reads what has been written by now, up to a bound. False if there was nothing.
  bool drain();
  /// Reads the last output. No more will come.
  void finish();
  /// After finish(), for the caller to close.
  std::vector<Fd> take_descriptors();
  /// Frees what a finished command does not need.
  void release();

  /// The end of the cursor's line, in the stream that was written last.
  std::string_view before_cursor() const { return latest_ == nullptr ? "" : latest_->before_cursor(); }
  bool full_screen() const { return screen_.full_screen(); }
  /// Whether anything has come since the last deliver().
  bool has_news() const { return has_news_; }
  uint64_t size() const;

  /// A search of what has not been delivered.
  Search begin_search() const { return {delivered_, delivered_}; }
  /// Searches a bounded amount. `not_yet` means that more is waiting to be searched.
  Found search(const Pattern& pattern, Search& state) const;

  /// Whether deliver() would show a screen that is not drawn yet. If so, pump()'s `drawn` is called once it
  /// is.
  bool awaits_screen(bool wants_screen);
  /// Puts the new output into a report, with the screen if it is wanted or shows what the streams cannot.
  Result<> deliver(size_t budget, bool wants_screen, Report& report);
  /// A stream's spool, brought up to date.
  std::shared_ptr<const Spool> spool(StreamIndex stream);

  /// The last `bytes` of a stream. Unlike spool(), it leaves a line that may still be redrawn as it is.
  std::string tail(StreamIndex stream, size_t bytes) const;
  std::string render_screen() { return screen_.render(); }

  size_t memory_bytes() const;
  size_t files() const;

 private:
  bool read(Output& output, const std::function<bool(size_t)>& is_enough);
  void keep_drawing();
  bool shows_screen(bool wants_screen) const;

  std::array<std::shared_ptr<Spool>, 2> spools_;
  Screen screen_;
  /// stdout, stderr, and the controlling terminal where that carries neither of them.
  std::array<std::optional<Output>, 3> outputs_;
  std::optional<Timer> drawing_;
  std::function<void()> drawn_;
  bool is_drawing_ = false;
  bool is_screen_awaited_ = false;
  const Output* latest_ = nullptr;
  std::array<uint64_t, 2> delivered_{};
  bool finished_ = false;
  bool has_news_ = false;
  bool only_screen_has_news_ = false;
};

}  // namespace cordon::commands
