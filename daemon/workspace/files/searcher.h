// Searching one open file: its matching lines, with their numbers and the lines around them.

#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/files/chunk_reader.h"
#include "workspace/files/matcher.h"

namespace cordon::files {

/// A line, or as much of it as a result may show. It is UTF-8 and has no line ending.
struct Snippet {
  std::string text;
  bool cut_before = false;
  bool cut_after = false;
};

/// A line that matches.
struct LineMatch {
  uint64_t line = 0;
  /// Of the first match in the line, in characters from 1.
  uint64_t column = 0;
  Snippet preview;
  std::vector<Snippet> before;
  std::vector<Snippet> after;

  size_t bytes() const;
};

struct SearchShape {
  size_t context_lines = 0;
  size_t preview_bytes = 512;
  /// A file is read no further once it has given this many matches, or this many bytes of them.
  size_t max_matches = 1;
  size_t max_bytes = 1;
  NamedEncoding encoding;
};

struct FileMatches {
  std::vector<LineMatch> matches;
  /// A line was too long to match at once, so a match of over `piece_overlap` bytes may have been missed.
  bool split_a_line = false;
  /// The first line with a byte that is not in `encoding`.
  std::optional<uint64_t> stray_line;
  Encoding encoding;
};

inline constexpr size_t piece_overlap = size_t{32} * 1024;

/// Searches one file after another with the same buffers. One thread uses it at a time.
class Searcher {
 public:
  Searcher(const Matcher& matcher, SearchShape shape);

  /// The matches after line `after_line`. It gives up once `go_on`, asked between chunks, is false.
  /// The errors are ChunkReader's.
  Result<FileMatches> search(int fd, uint64_t after_line, const std::function<bool()>& go_on);

 private:
  std::string_view normalize(const Chunk& chunk);
  void search_lines(std::string_view lines, const Chunk& chunk);
  void search_piece(std::string_view piece, const Chunk& chunk);
  void add_match(uint64_t column, Snippet preview, std::string_view lines_before);
  void give_after_context(std::string_view lines, uint64_t first_line);
  std::vector<Snippet> last_lines(std::string_view lines) const;
  Snippet snippet(std::string_view line, size_t focus = 0) const;
  bool is_full() const;

  /// A line that comes in pieces.
  struct LongLine {
    /// Enough of its start to make a snippet from.
    std::string head;
    /// The end of the piece before, and then the current one.
    std::string window;
    uint64_t characters_before = 0;
    bool matched = false;
  };

  struct Progress {
    uint64_t after_line = 0;
    uint64_t line = 1;
    FileMatches found;
    size_t found_bytes = 0;
    /// Matches before this one have all the context that follows them.
    size_t first_open = 0;
    /// The lines just before the current chunk.
    std::vector<Snippet> recent;
    LongLine long_line;
  };

  const Matcher& matcher_;
  SearchShape shape_;
  ChunkReader reader_;
  std::string normalized_;
  Progress file_;
};

}  // namespace cordon::files
