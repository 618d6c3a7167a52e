#include "git/revision.h"

#include <algorithm>

#include "base/text.h"

namespace cordon::git {

RevisionAndPath split_revision(std::string_view text) {
  size_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '{') ++depth;
    if (text[at] == '}' && depth > 0) --depth;
    if (text[at] == ':' && depth == 0) return {text.substr(0, at), text.substr(at + 1)};
  }
  return {text};
}

Result<std::string> parse_range(std::string_view text) {
  constexpr size_t max_length = 1024;
  const auto is_control = [](unsigned char c) { return c < 0x20 || c == 0x7F; };
  text = trim(text);
  if (text.empty() || text.size() > max_length || text.starts_with('-') ||
      std::ranges::any_of(text, is_control) || split_revision(text).path) {
    return fail(Code::invalid_argument,
                "\"{}\" is not a revision. Name a commit, a branch or a tag, such as HEAD~1 or main.",
                excerpt(text));
  }
  return std::string(text);
}

Result<std::string> parse_commit(std::string_view text) {
  const std::string revision = TRY(parse_range(text));
  if (revision.contains("..") || revision.starts_with('^')) {
    return fail(Code::invalid_argument, "\"{}\" is a range, and one commit is needed. git_log takes ranges.",
                excerpt(revision));
  }
  return revision + "^{commit}";
}

}  // namespace cordon::git
