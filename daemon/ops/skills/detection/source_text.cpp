#include "ops/skills/detection/source_text.h"

#include <algorithm>
#include <array>

#include <re2/re2.h>

namespace cordon::detection {
namespace {

struct CommentMarks {
  Comments style;
  std::string_view open;
  std::string_view close;
};

constexpr auto comment_marks = std::to_array<CommentMarks>({
    {Comments::slashes, "//", "\n"},
    {Comments::slashes, "/*", "*/"},
    {Comments::hash, "#", "\n"},
    {Comments::hash, R"(""")", R"(""")"},
    {Comments::hash, "'''", "'''"},
    {Comments::xml, "<!--", "-->"},
});

/// 0 where `rest` starts with no comment.
size_t comment_length(std::string_view rest, Comments style) {
  for (const CommentMarks& marks : comment_marks) {
    if (marks.style != style || !rest.starts_with(marks.open)) continue;
    const size_t close = rest.find(marks.close, marks.open.size());
    return close == std::string_view::npos ? rest.size() : close + marks.close.size();
  }
  return 0;
}

/// A quote that is not closed, such as a lifetime's in Rust, ends with its line.
size_t quoted_length(std::string_view rest) {
  size_t end = 1;
  while (end < rest.size() && rest[end] != rest[0] && rest[end] != '\n') end += rest[end] == '\\' ? 2 : 1;
  return end + 1;
}

}  // namespace

std::string without_comments(std::string_view text, Comments style) {
  const std::string_view starts = style == Comments::xml ? "<" : style == Comments::hash ? "#\"'" : "/\"'";
  std::string kept(text);
  for (size_t at = text.find_first_of(starts); at < text.size(); at = text.find_first_of(starts, at)) {
    const std::string_view rest = text.substr(at);
    const size_t end = at + comment_length(rest, style);
    if (end == at) at += rest[0] == '"' || rest[0] == '\'' ? quoted_length(rest) : 1;
    for (; at < end; ++at) {
      if (kept[at] != '\n') kept[at] = ' ';
    }
  }
  return kept;
}

std::vector<Mention> find_mentions(std::string_view text, const RE2& pattern) {
  std::vector<Mention> found;
  std::vector<re2::StringPiece> groups(pattern.NumberOfCapturingGroups() + 1);
  size_t line = 1;
  const char* counted = text.data();
  size_t at = 0;
  while (at < text.size() && pattern.Match(text, at, text.size(), RE2::UNANCHORED, groups.data(),
                                           static_cast<int>(groups.size()))) {
    at = std::max<size_t>(groups[0].end() - text.data(), at + 1);
    const auto group =
        std::find_if(groups.begin() + 1, groups.end(), [](auto each) { return !each.empty(); });
    if (group == groups.end()) continue;
    line += std::count(counted, group->data(), '\n');
    counted = group->data();
    found.push_back({std::string(group->data(), group->size()), line});
  }
  return found;
}

std::vector<Mention> find_within(std::string_view text, const RE2& section, const RE2& item) {
  std::vector<Mention> found;
  for (const Mention& part : find_mentions(text, section)) {
    for (Mention& mention : find_mentions(part.name, item))
      found.push_back({std::move(mention.name), part.line + mention.line - 1});
  }
  return found;
}

}  // namespace cordon::detection
