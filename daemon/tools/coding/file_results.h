#pragma once

#include <string>
#include <vector>

#include "tools/declare/outcome.h"
#include "workspace/files/listing.h"
#include "workspace/files/read.h"
#include "workspace/files/search.h"

// The results of read_file, list_dir, list_files and search_text, with their fields and their text.
namespace cordon::tools {

/// The call that gives the page after the item with this key.
NextAction page_after(std::string_view key, NextAction again);

struct ReadResult : ToolResult {
  std::string path;
  files::Position start;
  files::Excerpt excerpt;
  /// The last line that was asked for.
  uint64_t end_line = 0;
  bool has_line_numbers = false;

  /// Set where the range that was asked for has more lines.
  std::optional<uint64_t> next_start_line() const;
  std::string content() const;

  /// Sets the warnings and the next action that fit the excerpt.
  void finish(NextAction again);
  bool shrink(double share, NextAction again);

  static void declare(Fields<ReadResult>& fields);
  TextBlocks to_text() const;
};

/// One page of what lies below a folder.
struct Listing : ToolResult {
  Listing(std::string folder, std::vector<files::ListItem> page, bool has_more);

  std::string path;
  std::vector<files::ListItem> items;
  bool truncated;

  bool shrink(double share, NextAction again);
};

struct FolderListing : Listing {
  using Listing::Listing;

  static void declare(Fields<FolderListing>& fields);
  TextBlocks to_text() const;
};

struct FileListing : Listing {
  using Listing::Listing;

  /// The text has each file's time only where the files are sorted by it.
  bool shows_times = false;

  static void declare(Fields<FileListing>& fields);
  TextBlocks to_text() const;
};

struct SearchResult : ToolResult {
  std::string query;
  std::vector<files::SearchItem> matches;
  bool truncated = false;
  bool is_first_page = true;
  bool has_context = false;

  bool shrink(double share, NextAction again);

  static void declare(Fields<SearchResult>& fields);
  TextBlocks to_text() const;
};

}  // namespace cordon::tools
