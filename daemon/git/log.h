// git_log: a page of the history.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "git/repository.h"

namespace cordon::git {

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

}  // namespace cordon::git
