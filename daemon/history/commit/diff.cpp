#include "history/commit/diff.h"

#include <algorithm>
#include <map>
#include <span>

#include "base/encoding.h"
#include "base/path.h"
#include "base/text.h"

namespace cordon::history {
namespace {

/// Myers's greedy search for the shortest edit script, within one range of the two texts.
class EditSearch {
 public:
  EditSearch(const Lines& before, const Lines& after, Range within)
      : before_(before), after_(after), within_(within) {}

  std::optional<std::vector<Range>> run() {
    constexpr int most_edits = 2000;
    const size_t budget = 10'000'000 + 4 * (within_.removed + within_.added);
    const auto old_size = static_cast<int>(within_.removed);
    const auto new_size = static_cast<int>(within_.added);
    size_t work = 0;
    for (int edits = 0; edits <= most_edits; ++edits) {
      furthest_.emplace_back(edits + 1);
      for (int k = -edits; k <= edits; k += 2) {
        int x = edits == 0          ? 0
                : inserts(edits, k) ? furthest(edits - 1, k + 1)
                                    : furthest(edits - 1, k - 1) + 1;
        for (; x < old_size && x - k < new_size && same(x, x - k); ++x) ++work;
        furthest(edits, k) = x;
        if (x >= old_size && x - k >= new_size) return trace_back(edits, k);
        if (++work > budget) return std::nullopt;
      }
    }
    return std::nullopt;
  }

 private:
  bool same(size_t x, size_t y) const {
    return before_.bytes(within_.old_start + x, within_.old_start + x + 1) ==
           after_.bytes(within_.new_start + y, within_.new_start + y + 1);
  }

  /// How many old lines the best path with that many edits has passed on diagonal `k`.
  int& furthest(int edits, int k) { return furthest_[edits][(k + edits) / 2]; }

  bool inserts(int edits, int k) {
    return k == -edits || (k != edits && furthest(edits - 1, k - 1) < furthest(edits - 1, k + 1));
  }

  std::vector<Range> trace_back(int edits, int k) {
    std::vector<Range> ranges;
    for (; edits > 0; --edits) {
      const bool insertion = inserts(edits, k);
      k += insertion ? 1 : -1;
      const int x = furthest(edits - 1, k);
      Range step{within_.old_start + x, insertion ? 0U : 1U, within_.new_start + (x - k),
                 insertion ? 1U : 0U};
      if (!ranges.empty() && ranges.back().old_start == step.old_end()) {
        step.removed += ranges.back().removed;
        step.added += ranges.back().added;
        ranges.pop_back();
      }
      ranges.push_back(step);
    }
    std::ranges::reverse(ranges);
    return ranges;
  }

  const Lines& before_;
  const Lines& after_;
  Range within_;
  std::vector<std::vector<int>> furthest_;
};

void append_diff_lines(char kind, const Lines& lines, size_t first, size_t end, std::string& text) {
  for (size_t line = first; line < end; ++line) {
    text.append(1, kind).append(lines.bytes(line, line + 1));
    if (!text.ends_with('\n')) text += "\n\\ No newline at end of file\n";
  }
}

constexpr size_t context_lines = 3;

void append_hunk(const Lines& before, const Lines& after, std::span<const Range> ranges, std::string& text) {
  const size_t lead = std::min(ranges.front().old_start, context_lines);
  const size_t tail = std::min(before.size() - ranges.back().old_end(), context_lines);
  const auto span = [&](size_t first, size_t end) {
    const size_t count = end + tail - (first - lead);
    return fmt::format("{},{}", first - lead + (count > 0 ? 1 : 0), count);
  };
  text += fmt::format("@@ -{} +{} @@\n", span(ranges.front().old_start, ranges.back().old_end()),
                      span(ranges.front().new_start, ranges.back().new_end()));
  size_t at = ranges.front().old_start - lead;
  for (const Range& range : ranges) {
    append_diff_lines(' ', before, at, range.old_start, text);
    append_diff_lines('-', before, range.old_start, range.old_end(), text);
    append_diff_lines('+', after, range.new_start, range.new_end(), text);
    at = range.old_end();
  }
  append_diff_lines(' ', before, at, at + tail, text);
}

/// As Git quotes a name, so that one with a line break cannot pass for more lines of the diff.
std::string diff_name(std::string_view prefix, std::string_view path) {
  std::string name(prefix);
  for (const char byte : path) {
    const auto value = static_cast<unsigned char>(byte);
    name +=
        value < 0x20 || byte == '"' || byte == '\\' ? fmt::format("\\{:03o}", value) : std::string(1, byte);
  }
  return name.size() == prefix.size() + path.size() ? name : '"' + name + '"';
}

std::string_view git_mode(const FileState& state) {
  if (state.is_link) return "120000";
  return (state.attributes.mode & 0100) != 0 ? "100755" : "100644";
}

}  // namespace

Lines::Lines(std::string_view text, Endings endings) : text_(text), endings_(endings) {
  if (endings == Endings::any && !text.contains('\n') && text.contains('\r')) separator_ = '\r';
  starts_.push_back(0);
  for (size_t at = 0; at < text.size();) {
    at = std::min(text.find(separator_, at), text.size() - 1) + 1;
    starts_.push_back(static_cast<uint32_t>(at));
  }
}

std::string_view Lines::operator[](size_t line) const {
  std::string_view text = bytes(line, line + 1);
  if (!text.ends_with(separator_)) return text;
  text.remove_suffix(endings_ == Endings::any && text.ends_with("\r\n") ? 2 : 1);
  return text;
}

std::string_view Lines::ending(size_t line) const {
  return bytes(line, line + 1).substr((*this)[line].size());
}

std::string_view Lines::ending_near(size_t line) const {
  const size_t with_endings = terminated() ? size() : size() - 1;
  return with_endings == 0 ? "\n" : ending(std::min(line, with_endings - 1));
}

std::vector<Range> diff_lines(const Lines& before, const Lines& after) {
  const auto same = [&](size_t x, size_t y) { return before.bytes(x, x + 1) == after.bytes(y, y + 1); };
  Range all{0, before.size(), 0, after.size()};
  while (all.removed > 0 && all.added > 0 && same(all.old_start, all.new_start)) {
    all = {all.old_start + 1, all.removed - 1, all.new_start + 1, all.added - 1};
  }
  while (all.removed > 0 && all.added > 0 && same(all.old_end() - 1, all.new_end() - 1)) {
    --all.removed;
    --all.added;
  }
  if (all.removed == 0 && all.added == 0) return {};
  if (all.removed == 0 || all.added == 0) return {all};
  return EditSearch(before, after, all).run().value_or(std::vector{all});
}

std::vector<Range> diff_files(std::string_view before, std::string_view after) {
  const auto old_text = decode_text(before);
  const auto new_text = decode_text(after);
  if (!old_text || !new_text) return {};
  return diff_lines(Lines(old_text->utf8), Lines(new_text->utf8));
}

std::optional<std::string> unified_hunks(std::string_view before, std::string_view after) {
  const auto old_text = decode_text(before);
  const auto new_text = decode_text(after);
  if (!old_text || !new_text) return std::nullopt;
  const Lines old_lines(old_text->utf8, Lines::Endings::lf_only);
  const Lines new_lines(new_text->utf8, Lines::Endings::lf_only);
  const std::vector<Range> ranges = diff_lines(old_lines, new_lines);
  std::string text;
  for (size_t first = 0, end = 1; first < ranges.size(); first = end++) {
    while (end < ranges.size() && ranges[end].old_start - ranges[end - 1].old_end() <= 2 * context_lines)
      ++end;
    append_hunk(old_lines, new_lines, std::span(ranges).subspan(first, end - first), text);
  }
  return text;
}

std::string file_diff(const std::string& old_path, const std::optional<FileState>& before,
                      const std::string& path, const std::optional<FileState>& after) {
  const std::string old_name = diff_name("a/", old_path);
  const std::string new_name = diff_name("b/", path);
  std::string text = fmt::format("diff --git {} {}\n", old_name, new_name);
  if (!before) text += fmt::format("new file mode {}\n", git_mode(*after));
  if (!after) text += fmt::format("deleted file mode {}\n", git_mode(*before));
  if (before && after && git_mode(*before) != git_mode(*after)) {
    text += fmt::format("old mode {}\nnew mode {}\n", git_mode(*before), git_mode(*after));
  }
  if (old_path != path)
    text += fmt::format("rename from {}\nrename to {}\n", diff_name("", old_path), diff_name("", path));

  const std::string_view old_bytes = before ? std::string_view(before->bytes) : "";
  const std::string_view new_bytes = after ? std::string_view(after->bytes) : "";
  if (old_bytes == new_bytes) return text;
  const std::optional<std::string> hunks = unified_hunks(old_bytes, new_bytes);
  if (!hunks) return text + fmt::format("Binary files {} and {} differ\n", old_name, new_name);
  return text + fmt::format("--- {}\n+++ {}\n{}", before ? old_name : "/dev/null",
                            after ? new_name : "/dev/null", *hunks);
}

std::optional<Collision> find_collision(std::string_view base, std::string_view ours,
                                        std::string_view theirs) {
  const auto base_text = decode_text(base);
  const auto our_text = decode_text(ours);
  const auto their_text = decode_text(theirs);
  if (!base_text || !our_text || !their_text) return std::nullopt;
  const Lines base_lines(base_text->utf8);
  const auto show = [&](const Range& range, const Lines& lines) {
    constexpr size_t most_lines = 6;
    std::string text = fmt::format("@@ line {} @@\n", range.new_start + 1);
    for (size_t i = 0; i < std::min(range.removed, most_lines); ++i)
      text += fmt::format("-{}\n", base_lines[range.old_start + i]);
    for (size_t i = 0; i < std::min(range.added, most_lines); ++i)
      text += fmt::format("+{}\n", lines[range.new_start + i]);
    return text;
  };
  const Lines our_lines(our_text->utf8);
  const Lines their_lines(their_text->utf8);
  const std::vector<Range> their_ranges = diff_lines(base_lines, their_lines);
  for (const Range& our : diff_lines(base_lines, our_lines)) {
    const auto their = std::ranges::lower_bound(their_ranges, our.old_start, {}, &Range::old_end);
    if (their != their_ranges.end() && their->old_start <= our.old_end())
      return Collision{show(our, our_lines), show(*their, their_lines)};
  }
  return std::nullopt;
}

std::optional<std::string> merge_files(std::string_view base, std::string_view ours,
                                       std::string_view theirs) {
  if (ours == base || theirs == base) return std::string(ours == base ? theirs : ours);
  const auto base_text = decode_text(base);
  if (!base_text) return std::nullopt;
  const Lines base_lines(base_text->utf8);

  struct Replacement {
    Range range;
    std::string text;
  };
  std::vector<Replacement> replacements;
  Encoding encoding = base_text->encoding;
  for (const std::string_view side : {ours, theirs}) {
    const auto text = decode_text(side);
    if (!text) return std::nullopt;
    if (text->encoding != base_text->encoding) encoding = text->encoding;
    const Lines lines(text->utf8);
    for (const Range& range : diff_lines(base_lines, lines)) {
      replacements.push_back({range, std::string(lines.bytes(range.new_start, range.new_end()))});
    }
  }
  std::ranges::sort(replacements, {}, [](const Replacement& each) { return each.range.old_start; });

  std::string merged;
  size_t copied = 0;
  for (const Replacement& each : replacements) {
    if (&each != replacements.data() && each.range.old_start <= copied) return std::nullopt;
    merged.append(base_lines.bytes(copied, each.range.old_start)).append(each.text);
    copied = each.range.old_end();
  }
  auto bytes = encode_text(merged.append(base_lines.bytes(copied, base_lines.size())), encoding);
  return bytes ? std::optional(std::move(*bytes)) : std::nullopt;
}

}  // namespace cordon::history
