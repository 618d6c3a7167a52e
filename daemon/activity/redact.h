// Taking secrets out of a command line, or other text of the agent's, before it is stored.

#pragma once

#include <span>
#include <string>
#include <string_view>

namespace cordon::activity {

/// How much of a text redact() looks at.
inline constexpr size_t max_examined_bytes = 8192;

/// At most about 1,000 bytes of `text`, with "***" in place of each of `known` and of whatever is placed or
/// spelled as a secret is. Here-documents, and what `echo` and `printf` send to a pipe or a file, go too. It
/// cannot recognise an ordinary word that is given as a bare argument.
std::string redact(std::string_view text, std::span<const std::string> known = {});

}  // namespace cordon::activity
