// Reading a range of lines from a text file.

#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/encoding.h"
#include "workspace/root/read_check.h"
#include "workspace/root/workspace.h"

namespace cordon::files {

/// A place in a text file.
struct Position {
  uint64_t line = 1;
  /// Bytes into the line. In another encoding than UTF-8 they are bytes of its UTF-8 form.
  uint64_t offset = 0;
};

struct ReadRequest {
  workspace::Path path;
  Position start;
  uint64_t end_line = std::numeric_limits<uint64_t>::max();
  uint64_t max_lines = 1;
  /// Of UTF-8. At least one character is given whatever this says.
  size_t max_bytes = 1;
  NamedEncoding encoding;
  workspace::ReadCheck read_check;
};

enum class Limit { lines, bytes };

struct Excerpt {
  /// Whole lines with their endings, unless the first alone is more than `max_bytes`.
  std::string content;
  /// The last line that `content` has any of.
  uint64_t end_line = 0;
  /// Set where a limit cut the range short. `next` is then the first thing left out.
  std::optional<Limit> cut_by;
  Position next;

  Encoding encoding;
  /// The first line of the file with a byte that is not in that encoding. `content` keeps such bytes invalid.
  std::optional<uint64_t> stray_line;
  /// "lf", "crlf", "cr", "mixed" or "none".
  std::string_view line_ending;
  uint64_t total_lines = 0;
  uint64_t total_bytes = 0;
  std::string sha256;
};

/// Reads a range of a text file, and facts about the whole, in one pass and in bounded memory.
Result<Excerpt> read_excerpt(const workspace::Workspace& workspace, const ReadRequest& request,
                             const std::stop_token& cancelled);

/// Cuts an excerpt that starts at `start` down to `max_bytes`, which is less than it has.
void shorten(Excerpt& excerpt, Position start, size_t max_bytes);

}  // namespace cordon::files
