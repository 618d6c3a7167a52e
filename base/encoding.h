// Converting between UTF-8 and the encodings in which people save text files.

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace cordon {

/// How a text file is stored. UTF-16 always has a byte order mark. Text that is none of the others counts as
/// Windows-1252, with its five unassigned bytes read as control characters, so any 8-bit text survives a
/// round trip.
enum class Encoding { utf8, utf8_bom, utf16le, utf16be, windows_1252 };

/// "utf-8", "utf-8-sig", "utf-16le", "utf-16be" or "windows-1252".
std::string_view encoding_name(Encoding encoding);
/// Takes those names and their usual other spellings.
std::optional<Encoding> find_encoding(std::string_view name);

/// Empty for an encoding that has none.
std::string_view byte_order_mark(Encoding encoding);
/// The encoding that the mark at the start of `bytes` announces, or else UTF-8.
Encoding announced_encoding(std::string_view bytes);

inline bool is_utf16(Encoding encoding) {
  return encoding == Encoding::utf16le || encoding == Encoding::utf16be;
}

struct Text {
  /// Without the byte order mark. Line endings are untouched.
  std::string utf8;
  Encoding encoding = Encoding::utf8;
};

/// Detects the encoding of a whole file and decodes it, so that encode_text() gives back the same bytes.
/// A NUL character anywhere is `binary_file`; UTF-32 and damaged UTF-16 are `unsupported_encoding`.
/// A message is a clause to put after the file's name and a colon.
Result<Text> decode_text(std::string_view bytes);

/// The bytes to store, with the encoding's byte order mark. A character that the encoding lacks is
/// `unsupported_encoding`, and the message names it and its line.
Result<std::string> encode_text(std::string_view utf8, Encoding encoding);

/// Why a file that starts with `head` and holds a NUL character is not read as text.
Error not_text_error(std::string_view head);

/// Appends the UTF-8 form of Windows-1252 text.
void append_windows_1252(std::string_view bytes, std::string& utf8);

/// Appends the UTF-8 form of a piece of UTF-16 text, with U+FFFD for what is damaged, and gives the number of
/// bytes used. Unless the piece is the `last`, a character that it cuts off is left for the next.
size_t append_utf16(std::string_view bytes, Encoding encoding, bool last, std::string& utf8);

}  // namespace cordon
