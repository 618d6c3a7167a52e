// Converting between UTF-8 and the encodings in which people save text files. Nothing is guessed: text is
// UTF-8 unless it starts with a byte order mark or the caller names an encoding.
#pragma once

#include <iconv.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace cordon {

inline constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";
inline constexpr std::string_view replacement_character = "\xEF\xBF\xBD";

/// How a text file is stored.
struct Encoding {
  /// As iconv knows it, in lower case.
  std::string name = "utf-8";
  /// The byte order mark with which the file starts, if any.
  std::string_view mark;

  bool is_utf8() const { return name == "utf-8"; }
  /// The name, or "utf-8-sig" for UTF-8 with a mark.
  std::string_view label() const { return is_utf8() && !mark.empty() ? "utf-8-sig" : std::string_view(name); }
  bool operator==(const Encoding&) const = default;
};

/// An encoding that a call names. Nothing where it names none.
using NamedEncoding = std::optional<Encoding>;

/// Takes any name that iconv knows, and "utf-8-sig". "" and "auto" name none.
Result<NamedEncoding> find_encoding(std::string_view name);

/// The encoding of a file that starts with `head`. A byte order mark overrules `named`.
Encoding encoding_of(std::string_view head, const NamedEncoding& named = {});

/// Decodes a stream, piece by piece. A byte that cannot be decoded comes out as 0xFF, so that the rest of
/// Cordon treats it like any other byte that is not UTF-8.
class Decoder {
 public:
  static Result<Decoder> open(const Encoding& from);

  /// Gives the number of bytes used. Unless the piece is the `last`, a character that it cuts off is left for
  /// the next.
  size_t append(std::string_view bytes, bool last, std::string& utf8);

 private:
  using Handle = std::unique_ptr<void, int (*)(iconv_t)>;
  Decoder(Handle handle, size_t unit) : handle_(std::move(handle)), unit_(unit) {}

  Handle handle_;
  /// How many bytes to skip where one cannot be decoded: 2 in UTF-16.
  size_t unit_;
};

struct Text {
  /// Without the byte order mark. Line endings are untouched, and so are bytes that are not UTF-8.
  std::string utf8;
  Encoding encoding;
};

/// Decodes a whole file. One that is_binary() is `binary_file`. A message is a clause to put after the file's
/// name and a colon.
Result<Text> decode_text(std::string_view bytes, const NamedEncoding& named = {});

/// The bytes to store, with the encoding's mark. A character that the encoding lacks is
/// `unsupported_encoding`, and the message names it and its line, counting from `first_line`.
Result<std::string> encode_text(std::string_view utf8, const Encoding& encoding, size_t first_line = 1);

/// Whether decoded text, or a large piece of it, is really binary data. That takes a NUL character, but a
/// source file with the odd NUL in a string is still text.
bool is_binary(std::string_view text);

/// Why a binary file that starts with `head` is not read as text.
Error not_text_error(std::string_view head);

/// Counted from 1.
std::optional<size_t> first_non_utf8_line(std::string_view text);

/// Unicode's forms NFC and NFD. Text that is not UTF-8 stays as it is.
std::string composed(std::string_view text);
std::string decomposed(std::string_view text);

}  // namespace cordon
