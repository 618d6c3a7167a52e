// The editable lines behind the Cleaner.

#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace cordon::commands {

/// The last lines of a terminal's output, which the program may still redraw, and a cursor in them. Lines are
/// kept whole however long they are. Columns are counted from the start of the cursor's line.
class LineBuffer {
 public:
  /// UTF-8, with LF between lines.
  std::string_view text() const { return text_; }
  /// Without the empty lines below the cursor.
  std::string_view used_text() const;
  std::string_view before_cursor() const { return text().substr(line_, at_ - line_); }
  bool cursor_at_end() const { return at_ == text_.size() && beyond_ == 0; }

  size_t column() const;
  size_t line_width() const;
  void move_to_column(size_t column);
  /// To the start of the line above. False where there is none.
  bool move_up();
  /// To the start of the line below, which is added if need be.
  void move_down();
  /// To an empty line after all the text.
  void move_to_fresh_line();

  /// Needs cursor_at_end(). The text may hold line ends.
  void append(std::string_view text);
  /// These edit the cursor's line. Only `overwrite` moves the cursor.
  void overwrite(std::string_view text);
  void insert_blanks(size_t count);
  void remove_columns(size_t count);
  void erase_rest_of_line();
  void erase_rest();
  /// Removes the spaces that end the line, from `column` on.
  void trim_line(size_t column);

  /// Forgets the first `count` bytes. A cursor among them goes to the end.
  void drop_front(size_t count);

 private:
  struct Position {
    size_t offset;
    size_t column;
  };

  size_t line_end() const;
  Position walk(Position from, size_t end, size_t column) const;
  void split_at(Position from, size_t column);
  void start_line_at(size_t offset);
  size_t start_of_line(size_t offset) const;

  std::string text_;
  size_t line_ = 0;
  size_t at_ = 0;
  /// How many columns the cursor is past `at_`: beyond the end of its line, or inside a wide character.
  size_t beyond_ = 0;
};

}  // namespace cordon::commands
