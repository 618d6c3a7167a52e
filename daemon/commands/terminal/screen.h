// A command's terminal as a person would see it, and the answers to a program's queries about it.

#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "commands/terminal/escape_parser.h"

struct VTerm;

namespace cordon::commands {

/// What a terminal would show. libvterm draws it, but only when someone looks, and without the text that
/// would have scrolled away by then. A few bytes can cost a pass over every cell, so taking output never
/// draws. Its owner calls draw() in turns while is_behind(), and meanwhile reads no more.
///
/// libvterm 0.1 trusts its input: a long parameter list overruns an array, a repeat with nothing before it
/// never ends, and a C1 control moves the cursor off the screen. So it never sees a program's own bytes, only
/// checked text and sequences that are written anew from a list, with their numbers in range.
class Screen final : public TerminalSink {
 public:
  /// Takes the answer to a program's query, to be typed into the terminal.
  using Answer = std::function<void(std::string_view bytes)>;

  /// With `lf_returns`, a line feed also goes to the first column, for a terminal that adds no CR itself.
  Screen(size_t rows, size_t columns, bool lf_returns, Answer answer);

  void text(std::string_view text) override;
  void carriage_return() override;
  void backspace() override;
  void escape(char intermediate, char final) override;
  void sequence(const ControlSequence& sequence) override;

  /// Too much waits to be drawn, or a query waits for its answer.
  bool is_behind() const { return is_behind_; }
  size_t backlog_bytes() const { return backlog_.size(); }
  /// Goes on until nothing waits, or for this long. False if some is left.
  bool draw(std::chrono::microseconds time);

  /// The rows, without the blanks at their ends and the empty ones at the bottom. While is_behind(), it is an
  /// earlier frame.
  std::string render();
  /// A full-screen program has switched to the alternate screen.
  bool full_screen() const { return full_screen_; }
  /// No more output will come. Keeps what render() needs and frees the rest.
  void freeze();
  size_t memory_bytes() const;

 private:
  enum class Affects { line, screen };

  void queue(std::string_view bytes, Affects affects);
  void set_modes(const ControlSequence& sequence);
  void set_scroll_region(const ControlSequence& sequence);
  bool answer_query(const ControlSequence& sequence);
  void limit_backlog();
  void skip_scrolled_text();
  void answer_in_order(std::string answer);
  void answer_next();
  VTerm* terminal();

  size_t rows_;
  size_t columns_;
  bool lf_returns_;
  Answer answer_;
  std::unique_ptr<VTerm, void (*)(VTerm*)> terminal_;
  /// What libvterm has yet to see. From `lines_from_` on, nothing in it reaches beyond its own line, and from
  /// `text_from_` on it is text alone.
  std::string backlog_;
  size_t lines_from_ = 0;
  size_t text_from_ = 0;
  /// One for each query's mark in the backlog. The cursor's place is added to one that is only its start.
  std::deque<std::string> answers_;
  bool is_behind_ = false;
  char last_character_ = ' ';
  size_t marks_in_a_row_ = 0;
  bool full_screen_ = false;
  std::optional<std::string> frozen_;
};

}  // namespace cordon::commands
