// git_show: a commit, or a file or folder as it was in one.

#pragma once

#include <string>

#include "git/changes.h"

namespace cordon::git {

struct ShowRequest : PageRequest {
  std::string rev = "HEAD";
  bool include_diff = true;
};

/// One page of a commit with its changes from its first parent. For REV:PATH it is the file's text or the
/// folder's names at that commit, and PATH is a workspace path like any other.
Result<Changes> read_revision(const Repository& repository, const ShowRequest& request);

}  // namespace cordon::git
