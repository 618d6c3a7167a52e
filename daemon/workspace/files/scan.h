// The loops that see every byte of a search, written with the compiler's portable vector types.

#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cordon::files {

/// Which of these a text has.
struct ByteKinds {
  bool nul = false;
  bool carriage_return = false;
  bool non_ascii = false;
};

ByteKinds find_byte_kinds(std::string_view text);
bool is_printable_ascii(std::string_view text);
size_t count_newlines(std::string_view text);
/// The number of characters in UTF-8 text.
size_t count_characters(std::string_view text);

/// Finds ASCII text in any letter case. It looks for the two rarest bytes at their distance from each other,
/// many places at a time, and compares the whole only there.
class Needle {
 public:
  /// `text` is in lower case and not empty.
  explicit Needle(std::string text);

  /// The first place at or after `from`, or npos.
  size_t find(std::string_view haystack, size_t from) const;

 private:
  bool is_at(std::string_view haystack, size_t at) const;

  std::string text_;
  size_t rarest_ = 0;
  size_t next_rarest_ = 0;
};

/// Some of the ASCII bytes.
using ByteClass = std::bitset<256>;

/// A rough guess at the share of source code's bytes that are in the class.
double usual_share(const ByteClass& members);

/// Finds a run of bytes that are each in their own class. It tests a few of them, many places at a time, and
/// the whole run only where those fit.
class ClassNeedle {
 public:
  /// There is at least one class.
  explicit ClassNeedle(std::vector<ByteClass> classes);

  /// The first place at or after `from`, or npos.
  size_t find(std::string_view haystack, size_t from) const;

 private:
  struct Range {
    uint8_t first = 0;
    uint8_t last = 0;
  };
  /// Two ranges that cover the class at one offset in the run.
  struct Probe {
    size_t offset = 0;
    std::array<Range, 2> ranges;
  };

  static std::array<Range, 2> cover(const ByteClass& members);
  bool is_at(std::string_view haystack, size_t at) const;

  std::vector<ByteClass> classes_;
  std::array<Probe, 3> probes_;
};

}  // namespace cordon::files
