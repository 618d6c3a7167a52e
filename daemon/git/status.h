// git_status: the branch, and a page of the changed files.

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "git/repository.h"

namespace cordon::git {

struct StatusRequest {
  std::string path = ".";
  bool include_untracked = true;
  int64_t max_entries = 300;
  int64_t skip = 0;
};

struct StatusEntry {
  std::string path;
  /// Empty unless it was renamed or copied.
  std::string original_path;
  /// The two letters of `git status --short`.
  char index = ' ';
  char worktree = ' ';
};

struct Status {
  /// Empty on a detached HEAD.
  std::string branch;
  /// Empty before the first commit.
  std::string head;
  std::string upstream;
  int64_t ahead = 0;
  int64_t behind = 0;
  /// The page that was asked for, out of `total`.
  std::vector<StatusEntry> entries;
  int64_t total = 0;
};

class StatusMemory;

/// `memory`, if any, is that of the workspace, and `repository` is then the workspace's own.
Result<Status> read_status(const Repository& repository, const StatusRequest& request,
                           StatusMemory* memory = nullptr);

}  // namespace cordon::git
