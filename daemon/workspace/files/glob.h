// Glob patterns, as ignore files and clients write them.

#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace cordon::files {

/// One pattern in the syntax of gitignore(5): `*`, `?`, classes, backslash escapes and `**`. It works on
/// bytes, and only `**` crosses a slash. Matching keeps two places to go back to, so it is never exponential.
class Glob {
 public:
  /// The error's message is a clause that says what is wrong with the pattern.
  static Result<Glob> compile(std::string_view pattern);

  bool matches(std::string_view path) const;
  /// The byte that every match ends with, if there is one.
  std::optional<char> last_byte() const;

 private:
  /// A token below `any_byte` is that byte, and `first_class + n` is `classes_[n]`.
  enum Token : uint32_t { any_byte = 256, any_name_part, any_folders, first_class };

  void add_stars(size_t count, std::string_view& rest);
  bool accepts(uint32_t token, unsigned char byte) const;

  std::vector<uint32_t> tokens_;
  std::vector<std::bitset<256>> classes_;
};

/// The patterns that `a{b,c}` stands for. More than `limit` is an error, with a clause as its message.
Result<std::vector<std::string>> expand_braces(std::string_view pattern, size_t limit);

}  // namespace cordon::files
