// git_diff: the uncommitted changes, untracked files included.

#pragma once

#include "git/changes.h"

namespace cordon::git {

struct DiffRequest : PageRequest {
  bool staged = false;
  bool unstaged = true;
  bool include_untracked = true;
};

/// One page of one patch. `staged` with `unstaged` is the net change from HEAD to the work tree. Untracked
/// files come last, and are no part of a diff of the staged changes alone.
Result<Changes> read_diff(const Repository& repository, const DiffRequest& request);

}  // namespace cordon::git
