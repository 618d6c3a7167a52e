#include "workspace/files/read.h"

#include <algorithm>

#include "base/text.h"
#include "workspace/files/chunk_reader.h"
#include "workspace/files/walker.h"
#include "workspace/root/patch_lock.h"

namespace cordon::files {
namespace {

/// What one pass over a file learns. How to decode the wanted range is known only at the end.
class Pass {
 public:
  explicit Pass(const ReadRequest& request) : request_(request), to_skip_(request.start.offset) {}

  void take(const Chunk& chunk) {
    const size_t newlines = count_newlines(chunk.text);
    if (newlines_ + newlines + 1 >= request_.start.line) capture(chunk.text);
    if (!first_non_utf8_line && chunk.kinds.non_ascii && !is_utf8(chunk.text)) find_non_utf8(chunk.text);
    if (chunk.kinds.carriage_return) count_returns(chunk.text);
    newlines_ += newlines;
    if (!chunk.text.empty()) unfinished_line_ = !chunk.text.ends_with('\n');
  }

  uint64_t total_lines() const { return newlines_ + (unfinished_line_ ? 1 : 0); }

  std::string_view line_ending() const {
    if (newlines_ == 0) return has_return_ ? "cr" : "none";
    return crlfs_ == 0 ? "lf" : crlfs_ == newlines_ ? "crlf" : "mixed";
  }

  /// The text from the start of the range, undecoded. It is longer than `max_bytes` if the file goes on.
  std::string captured;
  std::optional<uint64_t> first_non_utf8_line;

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

  void find_non_utf8(std::string_view text) {
    const auto lines = split(text, '\n');
    first_non_utf8_line = newlines_ + 1 + (std::ranges::find_if_not(lines, is_utf8) - lines.begin());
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

/// Takes from `text`, which starts at the range, as much as the limits allow.
void cut_range(std::string_view text, const ReadRequest& request, Excerpt& result) {
  size_t size = 0;
  result.next = request.start;
  result.end_line = std::min(request.start.line - 1, result.total_lines);
  while (size < text.size() && result.next.line <= request.end_line) {
    const size_t line_end = std::min(text.find('\n', size), text.size() - 1) + 1;
    if (result.next.line - request.start.line == request.max_lines) {
      result.cut_by = Limit::lines;
      break;
    }
    if (line_end > request.max_bytes && (size > 0 || line_end > utf8_sequence_length(text))) {
      result.cut_by = Limit::bytes;
      break;
    }
    size = line_end;
    result.end_line = result.next.line;
    result.next = {.line = result.end_line + 1};
  }
  if (result.cut_by && size == 0) {
    size = std::max({utf8_prefix(text, request.max_bytes).size(), utf8_sequence_length(text), size_t{1}});
    result.end_line = result.next.line;
    result.next.offset +=
        result.encoding == Encoding::windows_1252 ? count_characters(text.substr(0, size)) : size;
  }
  result.content = text.substr(0, size);
}

}  // namespace

Result<Excerpt> read_excerpt(const workspace::Workspace& workspace, const ReadRequest& request,
                             const std::stop_token& cancelled) {
  const auto lock = workspace::PatchLock::shared(workspace);
  const workspace::Opened file = TRY(workspace.open_file(request.path));
  if (request.read_check) TRY(request.read_check(file.resolved, file.fd.get()));
  const std::string shown = excerpt(request.path.str());

  Sha256 hash;
  ChunkReader reader;
  reader.start(file.fd.get(), request.encoding.value_or(Encoding::utf8), &hash);
  Pass pass(request);
  for (bool last = false; !last;) {
    if (cancelled.stop_requested()) return cancelled_error();
    const auto chunk = reader.next();
    if (!chunk) return fail(chunk.error().code, "Cannot read {} as text: {}.", shown, chunk.error().message);
    pass.take(*chunk);
    last = chunk->last;
  }

  Excerpt result{.encoding = reader.encoding(),
                 .line_ending = pass.line_ending(),
                 .total_lines = pass.total_lines(),
                 .total_bytes = reader.bytes_read(),
                 .sha256 = hash.finish()};
  if (pass.first_non_utf8_line) {
    if (request.encoding && request.encoding != Encoding::windows_1252) {
      return fail(Code::unsupported_encoding,
                  "Line {} of {} is not UTF-8. Leave out `encoding` to read the file as windows-1252.",
                  *pass.first_non_utf8_line, shown);
    }
    result.encoding = Encoding::windows_1252;
  }
  if (result.encoding == Encoding::windows_1252)
    append_windows_1252(std::exchange(pass.captured, {}), pass.captured);
  cut_range(pass.captured, request, result);
  return result;
}

}  // namespace cordon::files
