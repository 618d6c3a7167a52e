// Reads committed history: a client's revision, the pages of git_log, and the commit or stored file of
// git_show.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "git/changes.h"
#include "git/repository.h"

namespace cordon::git {

/// Checks a client's revision or range, for `git log`. It must not be an option, and must not name a tree or
/// a blob, since that would get round the path rules.
Result<std::string> parse_range(std::string_view text);

/// The same for an argument that has to name exactly one commit.
Result<std::string> parse_commit(std::string_view text);

struct RevisionAndPath {
  std::string_view revision;
  std::optional<std::string_view> path;
};

/// Splits REV:PATH where git would: at the first colon outside braces.
RevisionAndPath split_revision(std::string_view text);

struct LogRequest {
  std::string path = ".";
  std::string ref = "HEAD";
  int64_t max_count = 20;
  int64_t skip = 0;
};

struct Commit {
  std::string hash;
  std::string short_hash;
  std::string author_name;
  std::string author_email;
  /// ISO 8601, in the author's time zone.
  std::string author_date;
  std::string subject;
};

struct Log {
  std::vector<Commit> commits;
  /// Older commits follow.
  bool more = false;
};

Result<Log> read_log(const Repository& repository, const LogRequest& request);

/// A commit's subject or author, cut to a length that a list can hold, with "..." where it was cut.
std::string shorten_field(std::string_view field);

struct ShowRequest : PageRequest {
  std::string rev = "HEAD";
  bool include_diff = true;
};

/// One page of a commit with its changes from its first parent. For REV:PATH it is the file's text or the
/// folder's names at that commit, and PATH is a workspace path like any other.
Result<Changes> read_revision(const Repository& repository, const ShowRequest& request);

}  // namespace cordon::git
