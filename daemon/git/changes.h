// What git_diff and git_show share: a patch or a summary, the files in it, and how it is cut into pages.

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "git/repository.h"

namespace cordon::git {

struct ChangedFile {
  std::string path;
  /// Empty unless it was renamed.
  std::string old_path;
  /// added, modified, deleted, renamed, type_changed or unmerged.
  std::string_view status;
  bool binary = false;
  /// The part of the text that describes it.
  size_t begin = 0;
  size_t end = 0;
};

struct Changes {
  std::string text;
  /// In the order of the text.
  std::vector<ChangedFile> files;
  /// The text is only the start of all that there is.
  bool cut = false;
  std::vector<std::string> warnings;
};

struct PageRequest {
  std::string path;
  std::vector<std::string> paths;
  int64_t context_lines = 3;
  int64_t max_bytes = 30'000;
  int64_t offset = 0;

  /// How much of the text it takes to cut this page, and to see the whole header of its last file.
  size_t bytes_needed() const { return static_cast<size_t>(offset + max_bytes) + 64 * kib; }
};

/// Prepares a run of `subcommand` for the request's paths, whose output starts with `--raw -z` records.
Result<Invocation> listing_changes(const Repository& repository, std::string subcommand,
                                   const PageRequest& request);

/// Runs such an invocation for a patch. File names that are not UTF-8 are escaped, so that JSON can carry
/// them. `has_message` says that a commit's description and a NUL come first.
Result<Changes> read_patch(const Repository& repository, Invocation invocation, const PageRequest& request,
                           bool has_message);
/// The same with a line for each file in place of its patch.
Result<Changes> read_summary(const Repository& repository, Invocation invocation);

/// A name as a diff's header has it: in C's quotes if it needs them, or if it is not UTF-8.
std::string quote_name(std::string_view name);

/// Keeps the page that the request asks for, and the files on it. It ends after a file, else after a hunk,
/// else after a line. Afterwards `cut` says that another page follows, at `offset` plus this one's size.
Result<Changes> keep_page(Changes changes, const PageRequest& request);

/// Cuts such a page, which starts at `offset`, down to `max_bytes`.
void shorten_page(Changes& page, size_t offset, size_t max_bytes);

}  // namespace cordon::git
