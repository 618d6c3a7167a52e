#include "patch/splice.h"

#include <algorithm>
#include <tuple>

namespace cordon::patch {

void sort_splices(std::vector<Splice>& splices) {
  std::ranges::sort(splices, {}, [](const Splice& s) { return std::tuple(s.start, s.removed > 0, s.hunk); });
}

Rewritten assemble(const history::Lines& lines, std::span<const Splice> sorted, bool final_newline) {
  Rewritten result;
  result.bytes.reserve(lines.bytes(0, lines.size()).size() + 4096);
  size_t copied = 0;
  size_t written = 0;
  // Every line is written with an ending, and the last one is taken off again where the file wants none.
  std::string_view ending;
  const auto copy_until = [&](size_t end) {
    if (end == copied) return;
    result.bytes += lines.bytes(copied, end);
    ending = lines.ending_near(end - 1);
    if (lines.ending(end - 1).empty()) result.bytes += ending;
    written += end - copied;
  };
  for (const Splice& splice : sorted) {
    copy_until(splice.start);
    result.ranges.push_back({splice.start, splice.removed, written, splice.added.size()});
    copied = splice.start + splice.removed;
    for (size_t i = 0; i < splice.added.size(); ++i, ++written) {
      // That of the line which it replaces, or else of the line above.
      ending = lines.ending_near(std::min(splice.start + i, std::max<size_t>(copied, 1) - 1));
      result.bytes.append(splice.added[i]).append(ending);
    }
  }
  copy_until(lines.size());
  if (!final_newline) result.bytes.resize(result.bytes.size() - ending.size());
  return result;
}

}  // namespace cordon::patch
