#include "workspace/files/read.h"

#include <algorithm>

#include "base/text.h"
#include "workspace/files/chunk_reader.h"
#include "workspace/files/walker.h"
#include "workspace/root/patch_lock.h"

namespace cordon::files {
namespace {

/// What one pass over a file learns.
class Pass {
 public:
  explicit Pass(const ReadRequest& request) : request_(request), to_skip_(request.start.offset) {}

  void take(const Chunk& chunk) {
    const size_t newlines = count_newlines(chunk.text);
    if (newlines_ + newlines + 1 >= request_.start.line) capture(chunk.text);
    if (!stray_line && chunk.kinds.non_ascii) {
      if (const auto line = first_non_utf8_line(chunk.text)) stray_line = newlines_ + *line;
    }
    if (chunk.kinds.carriage_return) count_returns(chunk.text);
    newlines_ += newlines;
    if (!chunk.text.empty()) unfinished_line_ = !chunk.text.ends_with('\n');
  }

  uint64_t total_lines() const { return newlines_ + (unfinished_line_ ? 1 : 0); }

  std::string_view line_ending() const {
    if (newlines_ == 0) return has_return_ ? "cr" : "none";
    return crlfs_ == 0 ? "lf" : crlfs_ == newlines_ ? "crlf" : "mixed";
  }

  /// The text from the start of the range. It is longer than `max_bytes` if the file goes on.
  std::string captured;
  std::optional<uint64_t> stray_line;

 private:
  void capture(std::string_view text) {
    for (uint64_t line = newlines_ + 1; line < request_.start.line; ++line)
      text.remove_prefix(text.find('\n') + 1);
    if (to_skip_ > 0) {
      const size_t skipped = std::min({to_skip_, text.size(), text.find('\n')});
      text.remove_prefix(skipped);
      to_skip_ = text.empty() ? to_skip_ - skipped : 0;
    }
    constexpr size_t one_more_character = 8;
    captured += text.substr(0, request_.max_bytes + one_more_character - captured.size());
  }

  void count_returns(std::string_view text) {
    has_return_ = true;
    for (size_t at = text.find("\r\n"); at != std::string_view::npos; at = text.find("\r\n", at + 2))
      ++crlfs_;
  }

  const ReadRequest& request_;
  uint64_t to_skip_;
  uint64_t newlines_ = 0;
  uint64_t crlfs_ = 0;
  bool has_return_ = false;
  bool unfinished_line_ = false;
};

struct Bounds {
  Position start;
  uint64_t end_line = 0;
  uint64_t max_lines = 0;
  size_t max_bytes = 0;
};

/// Takes from `text`, which starts at the range, as much as the limits allow.
void cut_range(std::string_view text, const Bounds& bounds, Excerpt& result) {
  size_t size = 0;
  result.next = bounds.start;
  result.end_line = std::min(bounds.start.line - 1, result.total_lines);
  while (size < text.size() && result.next.line <= bounds.end_line) {
    const size_t line_end = std::min(text.find('\n', size), text.size() - 1) + 1;
    if (result.next.line - bounds.start.line == bounds.max_lines) {
      result.cut_by = Limit::lines;
      break;
    }
    if (line_end > bounds.max_bytes && (size > 0 || line_end > utf8_sequence_length(text))) {
      result.cut_by = Limit::bytes;
      break;
    }
    size = line_end;
    result.end_line = result.next.line;
    result.next = {.line = result.end_line + 1};
  }
  if (result.cut_by && size == 0) {
    size = std::max({utf8_prefix(text, bounds.max_bytes).size(), utf8_sequence_length(text), size_t{1}});
    result.end_line = result.next.line;
    result.next.offset += size;
  }
  result.content = text.substr(0, size);
}

}  // namespace

Result<Excerpt> read_excerpt(const workspace::Workspace& workspace, const ReadRequest& request,
                             const std::stop_token& cancelled) {
  const auto lock = TRY(workspace::PatchLock::shared_briefly(workspace));
  const workspace::Opened file = TRY(workspace.open_file(request.path));
  if (request.read_check) TRY(request.read_check(file.resolved, file.fd.get()));
  const std::string shown = excerpt(request.path.str());

  Sha256 hash;
  ChunkReader reader;
  reader.start(file.fd.get(), request.encoding, &hash);
  Pass pass(request);
  for (bool last = false; !last;) {
    if (cancelled.stop_requested()) return cancelled_error();
    const auto chunk = reader.next();
    if (!chunk) return fail(chunk.error().code, "Cannot read {} as text: {}.", shown, chunk.error().message);
    pass.take(*chunk);
    last = chunk->last;
  }

  Excerpt result{.encoding = reader.encoding(),
                 .stray_line = pass.stray_line,
                 .line_ending = pass.line_ending(),
                 .total_lines = pass.total_lines(),
                 .total_bytes = reader.bytes_read(),
                 .sha256 = hash.finish()};
  cut_range(pass.captured, {request.start, request.end_line, request.max_lines, request.max_bytes}, result);
  return result;
}

void shorten(Excerpt& excerpt, Position start, size_t max_bytes) {
  cut_range(std::exchange(excerpt.content, {}), {start, UINT64_MAX, UINT64_MAX, max_bytes}, excerpt);
}

}  // namespace cordon::files
