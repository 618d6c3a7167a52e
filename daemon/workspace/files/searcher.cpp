#include "workspace/files/searcher.h"

#include <algorithm>

#include "base/text.h"

namespace cordon::files {
namespace {

/// What a line costs in a reply besides its text, so that empty lines count too.
constexpr size_t line_overhead = 8;

/// Removes the first line from `lines`, and gives it without its newline.
std::string_view take_first_line(std::string_view& lines) {
  const std::string_view line = lines.substr(0, lines.find('\n'));
  lines.remove_prefix(std::min(line.size() + 1, lines.size()));
  return line;
}

}  // namespace

size_t LineMatch::bytes() const {
  size_t total = preview.text.size();
  for (const auto* context : {&before, &after}) {
    for (const Snippet& snippet : *context) total += snippet.text.size() + line_overhead;
  }
  return total;
}

Searcher::Searcher(const Matcher& matcher, SearchShape shape)
    : matcher_(matcher), shape_(std::move(shape)), reader_(matcher.longest_line()) {}

Result<FileMatches> Searcher::search(int fd, uint64_t after_line, const std::function<bool()>& go_on) {
  file_ = {.after_line = after_line};
  reader_.start(fd, shape_.encoding);
  for (;;) {
    const Chunk chunk = TRY(reader_.next());
    if (chunk.starts_line && chunk.ends_line) {
      search_lines(normalize(chunk), chunk);
    } else {
      search_piece(normalize(chunk), chunk);
    }
    const bool complete = is_full() && file_.first_open == file_.found.matches.size();
    if (chunk.last || complete || !go_on()) return std::move(file_.found);
  }
}

bool Searcher::is_full() const {
  return file_.found.matches.size() >= shape_.max_matches || file_.found_bytes >= shape_.max_bytes;
}

/// Gives UTF-8 with LF line ends.
std::string_view Searcher::normalize(const Chunk& chunk) {
  const bool all_utf8 = !chunk.kinds.non_ascii || is_utf8(chunk.text);
  if (all_utf8 && !chunk.kinds.carriage_return) return chunk.text;
  if (!all_utf8 && !file_.found.stray_line) {
    file_.found.stray_line = file_.line - 1 + *first_non_utf8_line(chunk.text);
    file_.found.encoding = reader_.encoding();
  }
  normalized_.clear();
  for (std::string_view rest = chunk.text; !rest.empty();) {
    const size_t size = rest.size();
    std::string_view line = take_first_line(rest);
    const bool has_newline = line.size() < size;
    if (has_newline && line.ends_with('\r')) line.remove_suffix(1);
    if (all_utf8 || is_utf8(line)) {
      normalized_ += line;
    } else {
      normalized_ += to_valid_utf8(line);
    }
    if (has_newline) normalized_ += '\n';
  }
  return normalized_;
}

void Searcher::search_lines(std::string_view lines, const Chunk& chunk) {
  give_after_context(lines, file_.line);
  // Lines are counted only as far as a match needs, which in most files is not at all.
  size_t counted = 0;
  const auto found = [&](std::string_view line, size_t start) {
    const size_t line_start = line.data() - lines.data();
    file_.line += count_newlines(lines.substr(counted, line_start - counted));
    counted = line_start;
    if (file_.line <= file_.after_line) return true;
    add_match(count_characters(line.substr(0, start)) + 1, snippet(line, start), lines.substr(0, line_start));
    give_after_context(lines.substr(std::min(line_start + line.size() + 1, lines.size())), file_.line + 1);
    return !is_full();
  };
  if (!is_full()) matcher_.each_match(lines, chunk.kinds.non_ascii, std::cref(found));
  if (chunk.last) return;
  file_.line += count_newlines(lines.substr(counted));
  file_.recent = last_lines(lines);
}

void Searcher::search_piece(std::string_view piece, const Chunk& chunk) {
  LongLine& line = file_.long_line;
  file_.found.split_a_line = true;
  if (piece.ends_with('\n')) piece.remove_suffix(1);
  if (chunk.starts_line) line = {.head = std::string(piece.substr(0, shape_.preview_bytes + 4))};

  if (!line.matched && !is_full() && file_.line > file_.after_line) {
    line.window += piece;
    // Leaving out a byte at each cut keeps ^ and $ from taking the cut for an end of the line.
    const size_t from = line.characters_before > 0 ? utf8_sequence_length(line.window) : 0;
    const size_t to = line.window.size() - (chunk.ends_line ? 0 : 1);
    const std::string_view window = line.window;
    if (const auto start = matcher_.find_within(window, from, to)) {
      Snippet preview = snippet(window, *start);
      preview.cut_before |= line.characters_before > 0;
      preview.cut_after |= !chunk.ends_line;
      add_match(line.characters_before + count_characters(window.substr(0, *start)) + 1, std::move(preview),
                "");
      line.matched = true;
    }
    const size_t passed = window.size() - utf8_suffix(window, piece_overlap).size();
    line.characters_before += count_characters(window.substr(0, passed));
    line.window.erase(0, passed);
  }
  if (!chunk.ends_line) return;
  give_after_context(line.head, file_.line++);
  file_.recent = last_lines(line.head + '\n');
}

void Searcher::add_match(uint64_t column, Snippet preview, std::string_view lines_before) {
  file_.found.matches.push_back({file_.line, column, std::move(preview), last_lines(lines_before)});
  file_.found_bytes += file_.found.matches.back().bytes();
}

/// Gives each match that still lacks context after it what `lines`, which start at `first_line`, can supply.
void Searcher::give_after_context(std::string_view lines, uint64_t first_line) {
  std::vector<LineMatch>& matches = file_.found.matches;
  for (size_t i = file_.first_open; i < matches.size(); ++i) {
    LineMatch& match = matches[i];
    if (match.line + match.after.size() + 1 == first_line) {
      for (std::string_view rest = lines; !rest.empty() && match.after.size() < shape_.context_lines;) {
        match.after.push_back(snippet(take_first_line(rest)));
        file_.found_bytes += match.after.back().text.size() + line_overhead;
      }
    }
    if (match.after.size() == shape_.context_lines) file_.first_open = i + 1;
  }
}

/// The context that comes before whatever follows `lines`, which are the start of the current chunk.
std::vector<Snippet> Searcher::last_lines(std::string_view lines) const {
  std::vector<Snippet> context;
  while (context.size() < shape_.context_lines && !lines.empty()) {
    if (lines.ends_with('\n')) lines.remove_suffix(1);
    const size_t start = lines.rfind('\n') + 1;
    context.push_back(snippet(lines.substr(start)));
    lines = lines.substr(0, start);
  }
  for (size_t i = file_.recent.size(); i > 0 && context.size() < shape_.context_lines; --i) {
    context.push_back(file_.recent[i - 1]);
  }
  std::ranges::reverse(context);
  return context;
}

/// The start of the line, unless the place `focus` would then be out of sight or nearly so.
Snippet Searcher::snippet(std::string_view line, size_t focus) const {
  const size_t limit = shape_.preview_bytes;
  size_t start = 0;
  if (line.size() > limit && focus > limit / 2) {
    start = line.size() - utf8_suffix(line, std::max(line.size() - focus + limit / 4, limit)).size();
  }
  const std::string_view shown = utf8_prefix(line.substr(start), limit);
  return {std::string(shown), start > 0, start + shown.size() < line.size()};
}

}  // namespace cordon::files
