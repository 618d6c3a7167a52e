// The ways of reading a spool: an excerpt, a page, and matching lines. None splits a UTF-8 character.

#pragma once

#include <cstddef>
#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "commands/terminal/pattern.h"
#include "commands/terminal/spool.h"

namespace cordon::commands {

/// A stream's new output, cut to fit a result.
struct Excerpt {
  std::string text;
  /// How much of the new output is not in `text`, and where that starts in the stream.
  uint64_t omitted_bytes = 0;
  uint64_t omitted_from = 0;
  /// How much of that is not in the spool either.
  uint64_t dropped_bytes = 0;
  /// The offset after the new output, which is the length of the stream so far.
  uint64_t end = 0;
  /// How much of `text` comes before what is omitted, and how much after.
  size_t head_bytes = 0;
  size_t tail_bytes = 0;
};

/// The output from `from` on, in at most `budget` bytes: all of it, or else its head, a line that says how
/// much is missing, and its tail. Under 4 KiB it is the tail alone. While a stream is `open`, a character
/// whose last bytes have yet to come is left for the next time.
Result<Excerpt> read_excerpt(const Spool& spool, uint64_t from, size_t budget, bool open);

/// Cuts an excerpt further, to at most `budget` bytes of output.
void shorten(Excerpt& excerpt, size_t budget);

struct Page {
  std::string content;
  /// Where the page starts, and where the next one does.
  uint64_t offset = 0;
  uint64_t next_offset = 0;
  /// How much was passed over because it is no longer kept.
  uint64_t omitted_bytes = 0;
  /// There is more to read now.
  bool truncated = false;
  Extent extent;
};

/// Up to `limit` bytes, but at least one character.
Result<Page> read_page(const Spool& spool, uint64_t offset, size_t limit, bool open);

/// The lines from `offset` on that match, each as "<its offset>:<line>". A long line is cut to the part
/// around its first match. Gives up to `limit` bytes, but at least one line.
Result<Page> grep_page(const Spool& spool, uint64_t offset, size_t limit, const Pattern& pattern,
                       const std::stop_token& cancelled);

/// What the reader of `text`, taken from the stream `name`, should be told: why bytes were `dropped` before
/// the usual limit, and that some cannot be shown.
std::vector<std::string> warnings_about(const Spool& spool, std::string_view name, std::string_view text,
                                        bool dropped);

}  // namespace cordon::commands
