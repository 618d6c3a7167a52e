// Checks a client's text as a revision. It must not be an option, and must not name a tree or a blob, since
// that would get round the path rules.

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace cordon::git {

/// One revision or a range, for `git log`, which lists commits alone.
Result<std::string> parse_range(std::string_view text);

/// An argument that names exactly one commit.
Result<std::string> parse_commit(std::string_view text);

struct RevisionAndPath {
  std::string_view revision;
  std::optional<std::string_view> path;
};

/// Splits REV:PATH where git would: at the first colon outside braces.
RevisionAndPath split_revision(std::string_view text);

}  // namespace cordon::git
