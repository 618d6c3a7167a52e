// From what a program writes to a terminal to the plain text that a result holds.

#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "commands/terminal/escape_parser.h"
#include "commands/terminal/line_buffer.h"

namespace cordon::commands {

/// Turns terminal output into plain text for a model: what a person would find in the scrollback, with long
/// lines unbroken. It holds back the last lines, at most 32 KiB, so that a redraw replaces what it covers.
/// Text that has been emitted is never taken back: a line that changes after a flush is emitted again.
class Cleaner final : public TerminalSink {
 public:
  using Emit = std::function<void(std::string_view text)>;

  /// With `wraps`, cursor movements count in rows of `columns`, as a line editor expects. Without it a
  /// carriage return goes to the start of the line, however long that is.
  Cleaner(size_t columns, bool wraps, Emit emit);

  void text(std::string_view text) override;
  void carriage_return() override;
  void backspace() override;
  void escape(char intermediate, char final) override;
  void sequence(const ControlSequence& sequence) override;

  /// Emits what is held back, an unfinished line included.
  void flush();
  /// What flush() would emit.
  std::string held_back() const;
  /// The cursor's line, up to the cursor.
  std::string_view before_cursor() const { return lines_.before_cursor(); }

 private:
  /// The cursor's row within its line, as the column at which that row starts, and its place in the row.
  struct Place {
    size_t row_start = 0;
    size_t column = 0;
  };

  Place place() const;
  void move_in_row(size_t column);
  void move_up(size_t count);
  void move_down(size_t count);
  void line_feed();
  void jump_to_row(size_t row);
  void erase_in_line(size_t mode);
  void blank(size_t count);
  void save_or_restore(bool save);

  size_t unchanged_length(std::string_view text) const;
  void emit_through(std::string_view text);
  void limit_buffer();

  size_t columns_;
  bool wraps_;
  Emit emit_;
  LineBuffer lines_;
  /// The start of the buffer, as it was emitted.
  std::string emitted_;
  /// The last thing done was writing. A cursor that has just filled a row is then still on that row.
  bool just_wrote_ = false;
  /// Where the last write over this line's earlier text ended.
  std::optional<size_t> redrawn_to_;
  std::optional<size_t> saved_column_;
  size_t addressed_row_ = 0;
};

}  // namespace cordon::commands
