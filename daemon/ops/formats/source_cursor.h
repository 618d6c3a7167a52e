#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace cordon::formats {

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
  /// Passes as many "]" as `text` has.
  void pass_brackets_of(std::string_view text);
  /// Stops before the raw `html`.
  void find(std::string_view html);
  /// Passes the end of a link whose text has been passed, and gives the line of its "]".
  size_t pass_link_end(std::string_view url, std::string_view title);
  /// Whether "<`text`>" comes before the next "]". The tree does not tell that from "[`text`](`text`)".
  bool is_at_autolink(std::string_view text);

 private:
  std::string_view rest() const { return source_.substr(at_, end_ - at_); }
  void advance(size_t count);
  void pass_bracket();

  std::string_view source_;
  /// Of each line, and then the size of the source.
  std::vector<size_t> starts_{0};
  size_t line_ = 1;
  size_t at_ = 0;
  size_t end_ = 0;
};

}  // namespace cordon::formats
