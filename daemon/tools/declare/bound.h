// Keeps results small enough for clients to pass on whole. They cut a longer one in the middle or drop nearly
// all of it, and the model cannot tell.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tools/declare/tool.h"

namespace cordon::tools {

/// For each of the two forms of a result, serialized.
inline constexpr size_t max_result_characters = 32'000;

/// The default of each argument that limits a result in bytes. Escapes may still take such a page over the
/// bound.
inline constexpr int64_t default_page_bytes = 30'000;

/// The characters of JSON that the larger of `content` and `structuredContent` takes, without an image. A
/// client writes the JSON anew, so this counts for the longest usual way: with spaces, and escapes for all
/// but ASCII.
size_t serialized_size(const Outcome<>& outcome);

/// False where the checked `arguments` set one of the tool's limits higher than its default.
bool is_bounded(const Tool& tool, const boost::json::object& arguments);

/// Keeps a result's whole text, and gives the call that reads it.
using KeepText = std::function<NextAction(const std::string& text)>;

/// Brings an outcome within the bound. A result that comes in pages gets a shorter page. Anything else is
/// clipped, and its next action reads its whole text, unless `keep` is empty.
void bound(Outcome<>& outcome, const NextAction& again, const KeepText& keep);

/// For shrink(): how many of `count` things to keep. It is fewer, and may be none.
inline size_t share_of(size_t count, double share) {
  return std::min(static_cast<size_t>(static_cast<double>(count) * share),
                  count - std::min<size_t>(count, 1));
}

/// For shrink(): drops the end of a list, but never its first item. False where that is all that there is.
template <class Item>
bool keep_share(std::vector<Item>& items, double share) {
  if (items.size() < 2) return false;
  items.erase(items.begin() + static_cast<ptrdiff_t>(std::max<size_t>(share_of(items.size(), share), 1)),
              items.end());
  return true;
}

}  // namespace cordon::tools
