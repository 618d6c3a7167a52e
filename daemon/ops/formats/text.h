#pragma once

#include <expected>
#include <string>
#include <string_view>

#include "ops/formats/finding.h"

namespace cordon::formats {

/// What to do with bytes that are not UTF-8: show them as U+FFFD, or give the finding NOT_TEXT.
enum class StrayBytes { replace, refuse };

/// A file's text in UTF-8, with no byte order mark and with every line ending as "\n". What is not text gives
/// the finding NOT_TEXT.
std::expected<std::string, Finding> plain_text(std::string_view bytes,
                                               StrayBytes stray = StrayBytes::replace);

/// FILE_TOO_LARGE, for a file of more than `limit` bytes.
Finding too_large(size_t limit);

}  // namespace cordon::formats
