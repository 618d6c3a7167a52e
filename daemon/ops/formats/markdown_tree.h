// What cmark-gfm lacks for reading untrusted Markdown: a parse whose time and memory are bounded, and the
// true line of each link.

#pragma once

#include <cmark-gfm.h>

#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

namespace cordon::formats {

/// Parses Markdown with tables, and lends the tree to `use`, which must not call this again. Some inputs take
/// cmark-gfm quadratic time or memory, so both are metered. Gives false, without calling `use`, if they run
/// out.
bool with_markdown_tree(std::string_view text, const std::function<void(cmark_node* root)>& use);

/// Finds the line of each link, by following a block's source while its inlines are visited in order.
///
/// cmark-gfm's own lines are right only for blocks. Within one it misses the definitions at the start, hard
/// breaks, and line ends inside a link's parentheses. But every "]" of the source shows in the tree, as text
/// or as the end of a link, so counting those keeps the place.
class SourceCursor {
 public:
  explicit SourceCursor(std::string_view source);

  /// From 1.
  size_t line() const { return line_; }
  size_t line_count() const { return starts_.size() - 1; }

  /// Goes to the start of a block, and stays within it.
  void enter(size_t first_line, size_t last_line);
  void pass_definitions();
  void pass_line_end();
  /// Moves past one "]" of the source for each that `text` has.
  void pass_brackets_of(std::string_view text);
  /// Moves to the start of the raw `html`.
  void find(std::string_view html);
  /// Moves past the end of a link, after its text, and gives the line of its "]".
  size_t pass_link_end(std::string_view url, std::string_view title);
  /// Whether "<`text`>" comes before the next "]". The tree does not tell that from "[`text`](`text`)".
  bool is_at_autolink(std::string_view text);

 private:
  std::string_view rest() const { return source_.substr(at_, end_ - at_); }
  void advance(size_t count);
  void pass_bracket();

  std::string_view source_;
  /// The offset at which each line starts, followed by the size of the source.
  std::vector<size_t> starts_{0};
  size_t line_ = 1;
  size_t at_ = 0;
  size_t end_ = 0;
};

}  // namespace cordon::formats
