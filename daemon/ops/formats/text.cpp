#include "ops/formats/text.h"

#include <utility>

#include "base/encoding.h"
#include "base/io.h"
#include "base/text.h"

namespace cordon::formats {

std::expected<std::string, Finding> plain_text(std::string_view bytes, StrayBytes stray) {
  auto decoded = decode_text(bytes);
  if (!decoded) {
    return std::unexpected(
        Finding{.code = "NOT_TEXT", .message = "The file cannot be read: " + decoded.error().message + "."});
  }
  const auto stray_line = first_non_utf8_line(decoded->utf8);
  if (stray_line && stray == StrayBytes::refuse) {
    return std::unexpected(Finding{.line = *stray_line,
                                   .code = "NOT_TEXT",
                                   .message = fmt::format("This line is not {}. Save the file as UTF-8.",
                                                          to_upper(decoded->encoding.name))});
  }
  std::string text = stray_line ? to_valid_utf8(decoded->utf8) : std::move(decoded->utf8);
  // A tool that takes a byte order mark for text saves it after one of its own.
  size_t marks = 0;
  while (text.compare(marks, 3, "\xEF\xBB\xBF") == 0) marks += 3;
  text.erase(0, marks);
  size_t kept = text.find('\r');
  if (kept == std::string::npos) return text;
  for (size_t i = kept; i < text.size(); ++i) {
    if (text[i] != '\r') {
      text[kept++] = text[i];
    } else if (text[i + 1] != '\n') {
      text[kept++] = '\n';
    }
  }
  text.resize(kept);
  return text;
}

Finding too_large(size_t limit) {
  return {.code = "FILE_TOO_LARGE",
          .message = fmt::format("The file is larger than {} MiB, so it was not checked.", limit / mib)};
}

}  // namespace cordon::formats
