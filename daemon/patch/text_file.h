// A file that is being edited: its text as read_file shows it, and the way from edited text back to bytes.
// Lines that an edit leaves keep their bytes, and a file never comes to hold two encodings.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/encoding.h"
#include "patch/splice.h"

namespace cordon::patch {

class TextFile {
 public:
  /// `bytes` must outlive it. In this and below, a message is a clause to put after the file's name.
  static Result<TextFile> open(std::string_view bytes, const NamedEncoding& named);

  /// Valid UTF-8, with U+FFFD for bytes that are not in the file's encoding.
  const std::string& text() const { return text_; }
  const Encoding& encoding() const { return encoding_; }

  /// It is not UTF-8, and nothing says what it is.
  bool is_undecoded() const { return stray_line_ && !is_named_ && encoding_.mark.empty(); }

  /// Turns `edited.bytes` from an edited text() into the bytes to store.
  Result<> encode(Rewritten& edited) const;

  /// Where lines were not found and the file is not decoded, says that this may be why.
  Rewrite with_advice(Rewrite edited) const;

  enum class FinalNewline { as_replaced, as_given };

  /// The bytes of a whole new text, in this file's encoding and line ending.
  Result<std::string> replace(std::string_view text, FinalNewline final_newline) const;

 private:
  TextFile(std::string_view bytes, bool is_named) : bytes_(bytes), is_named_(is_named) {}

  Result<> check_new_lines(std::string_view added) const;
  Result<std::string> encode_lines(const Rewritten& edited) const;

  std::string_view bytes_;
  /// The call named an encoding.
  bool is_named_;
  Encoding encoding_;
  std::string text_;
  /// The first line with a byte that is not in that encoding.
  std::optional<size_t> stray_line_;
};

/// The refusal of a file as a whole.
std::unexpected<std::vector<Problem>> cannot_change(const std::string& path, const Error& cause);

}  // namespace cordon::patch
