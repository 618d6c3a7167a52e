#include "ops/formats/markdown_tree.h"

#include <cmark-gfm-core-extensions.h>

#include <algorithm>
#include <chrono>
#include <csetjmp>
#include <cstring>
#include <ctime>
#include <memory_resource>

#include <re2/re2.h>

#include "base/io.h"

namespace cordon::formats {
namespace {

constexpr size_t max_tree_bytes = 192 * mib;
constexpr std::chrono::seconds max_parse_time{2};
constexpr size_t allocations_between_clock_reads = 256;

/// Processor time, so that a busy machine refuses no more than an idle one.
std::chrono::nanoseconds thread_time() {
  timespec now{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

/// All the memory of one parse. cmark-gfm cannot be told to stop, and takes no failure from its allocator,
/// so the allocator jumps out of it. That leaks nothing, since nothing is freed singly.
struct TreeArena {
  std::pmr::monotonic_buffer_resource memory{32 * kib};
  bool metered = true;
  size_t bytes = 0;
  size_t allocations = 0;
  std::chrono::nanoseconds deadline{0};
  std::jmp_buf way_out{};

  bool is_late() {
    if (++allocations % allocations_between_clock_reads != 0) return false;
    if (allocations == allocations_between_clock_reads) deadline = thread_time() + max_parse_time;
    return thread_time() > deadline;
  }
};

/// The arena of the parse on this thread. cmark-gfm passes no context to its allocator.
thread_local TreeArena* tree_arena = nullptr;

/// Each block is stored after its size, which arena_realloc() needs.
void* arena_calloc(size_t count, size_t each) {
  TreeArena& arena = *tree_arena;
  const size_t size = count * each;
  arena.bytes += sizeof size + size;
  const bool too_large = std::max({count, each, arena.bytes}) > max_tree_bytes;
  if (arena.metered && (too_large || arena.is_late())) std::longjmp(arena.way_out, 1);
  auto* block = static_cast<size_t*>(arena.memory.allocate(sizeof size + size, alignof(size_t)));
  *block = size;
  return std::memset(block + 1, 0, size);
}

void* arena_realloc(void* old, size_t size) {
  void* block = arena_calloc(1, size);
  if (old != nullptr) std::memcpy(block, old, std::min(size, static_cast<size_t*>(old)[-1]));
  return block;
}

cmark_node* parse_in_arena(std::string_view text) {
  static cmark_mem allocator{arena_calloc, arena_realloc, [](void* /*block*/) {}};
  // The other extensions change no local link, and the inline ones write to globals while they parse.
  static cmark_syntax_extension* const tables = [] {
    cmark_gfm_core_extensions_ensure_registered();
    return cmark_find_syntax_extension("table");
  }();
  if (setjmp(tree_arena->way_out) != 0) return nullptr;
  cmark_parser* parser = cmark_parser_new_with_mem(CMARK_OPT_DEFAULT, &allocator);
  cmark_parser_attach_syntax_extension(parser, tables);
  cmark_parser_feed(parser, text.data(), text.size());
  return cmark_parser_finish(parser);
}

}  // namespace

bool with_markdown_tree(std::string_view text, const std::function<void(cmark_node* root)>& use) {
  TreeArena arena;
  tree_arena = &arena;
  cmark_node* root = parse_in_arena(text);
  // Reading a node's text may copy it into the arena.
  arena.metered = false;
  if (root != nullptr) use(root);
  tree_arena = nullptr;
  return root != nullptr;
}

SourceCursor::SourceCursor(std::string_view source) : source_(source) {
  for (size_t at = source.find('\n'); at < source.size() - 1; at = source.find('\n', at + 1))
    starts_.push_back(at + 1);
  starts_.push_back(source.size());
}

void SourceCursor::enter(size_t first_line, size_t last_line) {
  line_ = std::clamp<size_t>(first_line, 1, starts_.size() - 1);
  at_ = starts_[line_ - 1];
  end_ = starts_[std::clamp(last_line, line_, starts_.size() - 1)];
}

void SourceCursor::advance(size_t count) {
  at_ += std::min(count, end_ - at_);
  while (starts_[line_] <= at_ && starts_[line_] < end_) ++line_;
}

void SourceCursor::pass_definitions() {
  if (!rest().substr(0, starts_[line_] - at_).contains("]:")) return;
  // After the marks of quotes and lists: a label, a destination and perhaps a title.
  static const RE2 definition(
      R"re([-+*>.)\d \t]*\[(?:[^\[\]\\]|\\.)+\]:[ \t]*(?:\n[> \t]*)?(?:<[^<>\n]*>|\S+))re"
      R"re((?:\s[>\s]*(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\([^()]*\)))?[ \t]*\n)re",
      RE2::Latin1);
  re2::StringPiece left(rest().data(), rest().size());
  while (RE2::Consume(&left, definition)) advance(rest().size() - left.size());
}

void SourceCursor::pass_line_end() {
  advance(starts_[line_] - at_);
}

void SourceCursor::pass_bracket() {
  advance(rest().find(']'));
  advance(1);
}

void SourceCursor::pass_brackets_of(std::string_view text) {
  for (auto count = std::ranges::count(text, ']'); count > 0; --count) pass_bracket();
}

void SourceCursor::find(std::string_view html) {
  constexpr size_t enough = 200;
  // Only the start can be searched for: in the tree, later lines have lost their indentation, and a table's
  // cell the backslash before a "|".
  advance(rest().find(html.substr(0, std::min(html.find_first_of("\n|"), enough))));
}

size_t SourceCursor::pass_link_end(std::string_view url, std::string_view title) {
  advance(rest().find(']'));
  const size_t line = line_;
  advance(1);
  if (rest().starts_with('[')) {
    pass_bracket();
  } else if (rest().starts_with('(')) {
    pass_brackets_of(url);
    pass_brackets_of(title);
    if (!url.contains(')') && !title.contains(')')) advance(rest().find(')'));
  }
  return line;
}

bool SourceCursor::is_at_autolink(std::string_view text) {
  for (size_t at = 0; (at = rest().find_first_of("<]", at)) != std::string_view::npos; ++at) {
    const std::string_view after = rest().substr(at + 1);
    if (rest()[at] == ']') return false;
    // The source differs from the text from its first entity on.
    const std::string_view plain = after.substr(0, after.substr(0, text.size() + 1).find_first_of("&>"));
    if (text.starts_with(plain) && after.substr(plain.size()).starts_with(plain == text ? '>' : '&')) {
      advance(at + 1);
      return true;
    }
  }
  advance(rest().size());
  return true;
}

}  // namespace cordon::formats
