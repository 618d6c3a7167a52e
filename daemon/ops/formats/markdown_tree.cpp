#include "ops/formats/markdown_tree.h"

#include <cmark-gfm-core-extensions.h>

#include <algorithm>
#include <chrono>
#include <csetjmp>
#include <cstring>
#include <ctime>
#include <memory>
#include <memory_resource>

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

/// cmark-gfm's allocator takes no argument for it.
thread_local TreeArena* tree_arena = nullptr;

/// Each block follows its size.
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

std::string without_entities(std::string_view html) {
  constexpr size_t longest_entity = 34;
  std::string text;
  for (size_t at = html.find('&'); at != std::string_view::npos; at = html.find('&')) {
    text += html.substr(0, at);
    html.remove_prefix(at);
    const std::string_view start = html.substr(0, longest_entity);
    const size_t end =
        start.find_first_not_of("#0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz", 1);
    if (end == std::string_view::npos || start[end] != ';') {
      text += '&';
      html.remove_prefix(1);
      continue;
    }
    // cmark-gfm has the table of names, and this is the only public way to it.
    const std::string_view entity = html.substr(0, end + 1);
    const std::unique_ptr<cmark_node, void (*)(cmark_node*)> root(
        cmark_parse_document(entity.data(), entity.size(), CMARK_OPT_DEFAULT), cmark_node_free);
    const char* resolved = cmark_node_get_literal(cmark_node_first_child(cmark_node_first_child(root.get())));
    if (resolved != nullptr) text += resolved;
    html.remove_prefix(end + 1);
  }
  return text += html;
}

}  // namespace cordon::formats
