// Lets a strict JSON parser read files that have comments.

#pragma once

#include <string>
#include <string_view>

namespace cordon::formats {

/// JSON with a space for each byte of its comments, so that offsets hold. A block comment with no end stays,
/// for the parser to refuse. Use this in place of Boost's `allow_comments`, which in 1.81 reads past "**/".
std::string with_comments_blanked(std::string_view json);

}  // namespace cordon::formats
