// Colour and a pager, for text that a person reads in a terminal.
#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace cordon::cli {

class Painter {
 public:
  /// `setting` is "auto", "always" or "never".
  explicit Painter(std::string_view setting);

  /// Safe for a terminal, and with its newline. `style` is an SGR code, or empty.
  std::string line(std::string_view text, std::string_view style) const;
  /// Each line in that way.
  std::string diff(std::string_view text) const;
  bool has_color() const { return has_color_; }

 private:
  bool has_color_;
};

/// Writes to stdout, through $PAGER or less if that is a terminal.
Result<> print_paged(std::string_view text);

}  // namespace cordon::cli
