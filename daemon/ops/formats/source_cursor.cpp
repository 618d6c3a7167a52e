#include "ops/formats/source_cursor.h"

#include <algorithm>

#include <re2/re2.h>

namespace cordon::formats {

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
  // Later lines have lost their indentation, and a table's cell the backslash before a bar.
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
