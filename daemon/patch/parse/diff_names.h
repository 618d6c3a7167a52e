#pragma once

#include <optional>
#include <string>
#include <string_view>

// The file names in a unified diff's headers.
namespace cordon::patch {

/// A name as it stands, or with Git's C-style quoting undone.
std::string unquote_name(std::string_view text);

/// What follows "--- " or "+++ ".
struct DiffSide {
  std::string name;
  /// It has a timestamp, so a program wrote it.
  bool dated = false;
  /// `diff -N` dates a file that does not exist at the epoch.
  bool at_epoch = false;

  bool is_null() const { return name == "/dev/null"; }
};
DiffSide read_diff_side(std::string_view text);

/// The one file that two sides name, without prefixes such as "a/" and "b/". Empty if they name two.
std::optional<std::string> common_name(const DiffSide& before, const DiffSide& after);

/// The same for what follows "diff --git ".
std::optional<std::string> git_header_name(std::string_view text);

}  // namespace cordon::patch
