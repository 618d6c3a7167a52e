// The lower part of the screen: a request, a command's output or a diff, wrapped and scrolled.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/watch/terminal.h"

namespace cordon::watch {

struct Detail {
  struct Part {
    /// May be empty.
    std::string title;
    std::string text;
    bool is_diff = false;

    bool operator==(const Part&) const = default;
  };

  std::string title;
  /// What it is about, such as the command line.
  std::string head;
  std::vector<Part> parts;
  /// As for output, the ends of the parts matter most.
  bool shows_ends = false;

  bool operator==(const Detail&) const = default;
};

/// As many lines as the text needs.
std::vector<Line> wrapped(const Span& span, size_t columns);

class Pane {
 public:
  /// It keeps the place that the person has scrolled to.
  void show(Detail detail);
  void scroll(ptrdiff_t pages);

  /// Its title bar, and then the rest of `size.rows` lines.
  std::vector<Line> lines(Size size);

 private:
  void wrap(size_t columns);
  std::vector<Line> ends(size_t rows) const;

  Detail detail_;
  /// The head and each part, as wrapped to `columns_`.
  std::vector<std::vector<Line>> blocks_;
  size_t columns_ = 0;
  size_t rows_ = 1;
  size_t total_ = 0;
  /// The first line that is shown, once the person has scrolled.
  std::optional<size_t> top_;
};

}  // namespace cordon::watch
