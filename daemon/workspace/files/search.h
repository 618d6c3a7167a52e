// Searching a file, or all files below a folder, one page of matching lines at a time.

#pragma once

#include <chrono>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

#include "workspace/files/page.h"
#include "workspace/files/path_filter.h"
#include "workspace/files/searcher.h"
#include "workspace/files/walker.h"
#include "workspace/root/read_check.h"
#include "workspace/root/workspace.h"

namespace cordon::files {

enum class Verdict { must_read, no_match, binary };

/// What an index can spare the search of a folder. Either may be empty, and neither changes the result.
struct Shortcuts {
  /// Judges a file in the open `folder` without reading it. It is called from several threads.
  std::function<Verdict(int folder, const Entry& file)> judge;
  /// See WalkPlan.
  std::function<std::vector<Entry>(std::string_view folder)> recall;
};

struct SearchRequest {
  /// A folder, or one file, which is then searched whatever the ignore rules and globs say.
  workspace::Path path;
  Query query;
  Globs globs;
  bool include_ignored = false;
  NamedEncoding encoding;
  size_t context_lines = 0;
  size_t preview_bytes = 512;
  PageRequest page;
  /// What the first refuses fails the search. What the second refuses is left out.
  workspace::ReadCheck check_named_file;
  workspace::ReadCheck check_other_files;
  /// Asked just before a folder is searched. May be empty.
  std::function<Shortcuts(const Matcher&)> shortcuts;
  std::chrono::seconds time_limit{30};
  /// A search that took no longer is quick enough to run again while patches wait.
  std::chrono::milliseconds repeat_within{1000};
};

struct SearchItem {
  /// Its place in the order: by path, then by line.
  std::string rank;
  std::string path;
  LineMatch match;

  std::string_view key() const { return rank; }
  /// The text form repeats the path on each line.
  size_t bytes() const {
    return path.size() * (1 + match.before.size() + match.after.size()) + match.bytes();
  }
};

/// One page of the lines that match. Binary files and symlinks are passed over. Patches do not wait for it:
/// a quick search that one overtakes is run again, and a slow one gets a warning.
Result<Page<SearchItem>> search(const workspace::Workspace& workspace, const SearchRequest& request,
                                const std::stop_token& cancelled);

}  // namespace cordon::files
