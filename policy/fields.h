// Expands a command's words into the arguments that its program would get, without running anything.

#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy/shell.h"

namespace cordon::policy {

/// One argument as a program gets it, as far as that can be told without running anything.
struct Field {
  /// With shell::unknown for each part that cannot be told.
  std::string text;
  /// The shell replaces it by the names of the files that match.
  bool is_glob = false;
  /// The first byte of `text` stands for `~` or `$HOME`.
  bool starts_with_home = false;

  bool is_known() const { return !text.contains(shell::unknown); }
  bool is_literal() const { return is_known() && !is_glob; }
};

using Fields = std::span<const Field>;

/// Expands braces, and marks globs and a leading tilde. A sequence such as {1..9} is unknown, and so is a
/// word whose braces would give too much.
std::vector<Field> expand(std::span<const shell::Word> words);

/// `text` as one word of a command line.
std::string shell_quote(std::string_view text);

/// For a message: short, printable, and with "..." for what is unknown.
std::string shown(std::string_view text);

}  // namespace cordon::policy
