#include "commands/terminal/reading.h"

#include <algorithm>

#include "base/io.h"
#include "base/text.h"
#include "commands/terminal/escape_parser.h"

namespace cordon::commands {
namespace {

constexpr size_t longest_character = 4;
constexpr size_t min_budget_with_head = 4 * kib;
constexpr size_t room_for_omission_line = 64;
constexpr size_t max_dropped_line_bytes = 256;
constexpr size_t grep_block_bytes = mib;
constexpr size_t max_grep_line_bytes = 1000;

/// The length of the unfinished character that ends `bytes`, or 0.
size_t unfinished_length(std::string_view bytes) {
  for (size_t length = 1; length < longest_character && length <= bytes.size(); ++length) {
    const char byte = bytes[bytes.size() - length];
    if (!continues_character(byte)) return announced_length(byte) > length ? length : 0;
  }
  return 0;
}

void drop_unfinished_end(Piece& piece) {
  piece.bytes.resize(piece.bytes.size() - unfinished_length(piece.bytes));
}

void drop_broken_start(Piece& piece) {
  size_t count = 0;
  while (count < std::min(longest_character - 1, piece.bytes.size()) &&
         continues_character(piece.bytes[count])) {
    ++count;
  }
  piece.bytes.erase(0, count);
  piece.offset += count;
}

/// A line that is cut reads as another, such as 984 for 19984. A long one is cut all the same.
Result<> drop_partial_first_line(const Spool& spool, Piece& tail) {
  const size_t newline = tail.bytes.find('\n');
  if (newline >= max_dropped_line_bytes || newline + 1 == tail.bytes.size()) return {};
  const Piece before = TRY(spool.read(tail.offset - 1, 1));
  if (before.end() == tail.offset && before.bytes == "\n") return {};
  tail.bytes.erase(0, newline + 1);
  tail.offset += newline + 1;
  return {};
}

void drop_partial_last_line(Piece& head) {
  const size_t newline = head.bytes.rfind('\n');
  if (newline != std::string::npos && head.bytes.size() - newline <= max_dropped_line_bytes)
    head.bytes.resize(newline + 1);
}

/// The length of the unfinished character before `offset`, or 0.
Result<size_t> unfinished_before(const Spool& spool, uint64_t offset) {
  const size_t count = std::min<uint64_t>(offset, longest_character - 1);
  const Piece before = TRY(spool.read(offset - count, count));
  return before.end() == offset ? unfinished_length(before.bytes) : 0;
}

Result<> check_offset(uint64_t offset, const Extent& extent) {
  if (offset <= extent.size) return {};
  return fail(Code::invalid_argument, "`offset` is {}, but the stream has only {} bytes.", offset,
              extent.size);
}

std::string grep_line(const Piece& block, size_t start, size_t end, size_t match) {
  const std::string_view bytes = block.bytes;
  const bool is_long = end - start > max_grep_line_bytes;
  const size_t first = is_long && match > start + max_grep_line_bytes / 4
                           ? utf8_prefix(bytes, match - max_grep_line_bytes / 4).size()
                           : start;
  const std::string_view shown = utf8_prefix(bytes.substr(first, end - first), max_grep_line_bytes);
  return fmt::format("{}:{}{}{}\n", block.offset + first, first > start ? "..." : "", shown,
                     first + shown.size() < end ? "..." : "");
}

/// Adds a block's matching lines to the page. False once the page is full.
bool grep_block(const Piece& block, const Pattern& pattern, size_t limit, Page& page) {
  const std::string_view bytes = block.bytes;
  for (size_t from = 0; from < bytes.size();) {
    const auto match = pattern.find(bytes, from);
    if (!match) break;
    const size_t at = match->data() - bytes.data();
    const size_t start = bytes.substr(0, at).rfind('\n') + 1;
    if (start == bytes.size()) break;
    const size_t end = std::min(bytes.find('\n', at), bytes.size());
    const std::string line = grep_line(block, start, end, at);
    if (!page.content.empty() && page.content.size() + line.size() > limit) {
      page.next_offset = block.offset + start;
      return false;
    }
    page.content += line;
    from = end + 1;
  }
  page.next_offset = block.end();
  return true;
}

void set_text(Excerpt& excerpt, Piece head, const Piece& tail, bool says_what_is_omitted) {
  excerpt.omitted_from = head.end();
  excerpt.omitted_bytes = tail.offset - head.end();
  excerpt.head_bytes = head.bytes.size();
  excerpt.tail_bytes = tail.bytes.size();
  excerpt.text = std::move(head.bytes);
  if (says_what_is_omitted)
    excerpt.text += fmt::format("\n[... {} bytes omitted ...]\n", excerpt.omitted_bytes);
  excerpt.text += tail.bytes;
}

}  // namespace

Result<Excerpt> read_excerpt(const Spool& spool, uint64_t from, size_t budget, bool open) {
  const Extent kept = spool.extent();
  if (from == kept.size) return Excerpt{.end = from};
  const size_t unfinished = open ? TRY(unfinished_before(spool, kept.size)) : 0;
  Excerpt result{.end = std::max(from, kept.size - unfinished)};
  if (from < kept.tail_start) result.dropped_bytes = kept.tail_start - std::max(from, kept.head_end);
  if (result.dropped_bytes == 0 && result.end - from <= budget) {
    result.text = TRY(spool.read(from, result.end - from)).bytes;
    return result;
  }

  Piece head{.offset = from};
  const bool with_head = budget >= min_budget_with_head;
  if (with_head) budget -= room_for_omission_line;
  if (with_head && (from < kept.head_end || from >= kept.tail_start))
    head = TRY(spool.read(from, budget / 4));
  drop_unfinished_end(head);
  drop_partial_last_line(head);

  uint64_t tail_from = result.end - std::min<uint64_t>(budget - head.bytes.size(), result.end - head.end());
  if (kept.gap() > 0) tail_from = std::min(std::max(tail_from, kept.tail_start), result.end);
  Piece tail = TRY(spool.read(tail_from, result.end - tail_from));
  drop_broken_start(tail);
  if (tail.offset > head.end()) TRY(drop_partial_first_line(spool, tail));

  set_text(result, std::move(head), tail, with_head);
  return result;
}

void shorten(Excerpt& excerpt, size_t budget) {
  const std::string_view text = excerpt.text;
  const bool is_whole = excerpt.omitted_bytes == 0;
  const std::string_view start =
      utf8_prefix(text.substr(0, is_whole ? text.size() : excerpt.head_bytes), budget / 4);
  Piece head{is_whole ? excerpt.end - text.size() : excerpt.omitted_from - excerpt.head_bytes,
             std::string(start)};
  drop_partial_last_line(head);
  std::string_view rest = utf8_suffix(
      text, std::min(is_whole ? text.size() - start.size() : excerpt.tail_bytes, budget - head.bytes.size()));
  if (const size_t newline = rest.find('\n'); newline < max_dropped_line_bytes && newline + 1 < rest.size())
    rest.remove_prefix(newline + 1);
  set_text(excerpt, std::move(head), {excerpt.end - rest.size(), std::string(rest)}, true);
}

Result<Page> read_page(const Spool& spool, uint64_t offset, size_t limit, bool open) {
  TRY(check_offset(offset, spool.extent()));
  const Piece first = TRY(spool.read(offset, 1));
  if (first.offset == offset && !first.bytes.empty() && continues_character(first.bytes[0])) {
    offset -= TRY(unfinished_before(spool, offset));
  }
  Piece piece = TRY(spool.read(offset, limit + longest_character));
  if (piece.offset > offset) drop_broken_start(piece);
  const Extent extent = spool.extent();
  const size_t unfinished = open && piece.end() == extent.size ? unfinished_length(piece.bytes) : 0;
  piece.bytes.resize(piece.bytes.size() - unfinished);
  piece.bytes.resize(std::max(utf8_prefix(piece.bytes, limit).size(), utf8_sequence_length(piece.bytes)));
  const uint64_t end = piece.end();
  return Page{.content = std::move(piece.bytes),
              .offset = piece.offset,
              .next_offset = end,
              .omitted_bytes = piece.offset - offset,
              .truncated = end + unfinished < extent.size,
              .extent = extent};
}

Result<Page> grep_page(const Spool& spool, uint64_t offset, size_t limit, const Pattern& pattern,
                       const std::stop_token& cancelled) {
  // The extent is taken once, so that a command that writes faster than this reads cannot keep it going.
  Page page{.offset = offset, .next_offset = offset, .extent = spool.extent()};
  TRY(check_offset(offset, page.extent));
  while (page.next_offset < page.extent.size && !cancelled.stop_requested()) {
    Piece block = TRY(spool.read(page.next_offset, grep_block_bytes));
    page.omitted_bytes += block.offset - page.next_offset;
    const size_t last_newline = block.bytes.rfind('\n');
    if (block.bytes.size() == grep_block_bytes && last_newline != std::string::npos) {
      block.bytes.resize(last_newline + 1);
    }
    if (!grep_block(block, pattern, limit, page)) break;
  }
  page.truncated = page.next_offset < page.extent.size;
  return page;
}

std::vector<std::string> warnings_about(const Spool& spool, std::string_view name, std::string_view text,
                                        bool dropped) {
  std::vector<std::string> warnings;
  if (const std::string problem = dropped ? spool.problem() : ""; !problem.empty()) {
    warnings.push_back(fmt::format("Only the start and the end of {} are kept: {}.", name, problem));
  }
  if (!is_utf8(text)) {
    warnings.push_back(fmt::format(
        "Bytes of {} that are not UTF-8 are shown as U+FFFD. Pipe it through base64 or iconv to keep them.",
        name));
  }
  return warnings;
}

}  // namespace cordon::commands
