// git_blame: the commit that last changed each line of a file.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "git/repository.h"

namespace cordon::git {

struct BlameRequest {
  std::string path;
  /// Empty for the file as it is in the work tree.
  std::string rev;
  int64_t start_line = 1;
  std::optional<int64_t> end_line;
  int64_t max_lines = 200;
};

struct BlamedLine {
  /// All zeros for a line that is not committed.
  std::string commit;
  int64_t original_line = 0;
  int64_t line = 0;
  std::string author;
  std::string author_mail;
  /// Unix seconds.
  int64_t author_time = 0;
  std::string summary;
  /// Without its line ending.
  std::string content;
};

struct Blame {
  std::string path;
  std::vector<BlamedLine> lines;
  /// The range goes on after the last line.
  bool more = false;
  std::vector<std::string> warnings;
};

Result<Blame> read_blame(const Repository& repository, const BlameRequest& request);

}  // namespace cordon::git
