#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace cordon::history {

/// A text's lines, numbered from 0. It points into the text.
class Lines {
 public:
  enum class Endings {
    /// LF or CRLF, line by line. CR alone where the text has no LF.
    any,
    /// A CR is part of its line, as diff sees it.
    lf_only,
  };

  explicit Lines(std::string_view text, Endings endings = Endings::any);

  size_t size() const { return starts_.size() - 1; }
  /// Without its ending.
  std::string_view operator[](size_t line) const;
  /// Empty for a last line that has none.
  std::string_view ending(size_t line) const;
  /// The lines from `first` up to `end`, with their endings.
  std::string_view bytes(size_t first, size_t end) const {
    return text_.substr(starts_[first], starts_[end] - starts_[first]);
  }
  /// True for no lines at all.
  bool terminated() const { return text_.empty() || text_.back() == separator_; }
  /// The ending for a new line that stands beside `line`.
  std::string_view ending_near(size_t line) const;

 private:
  std::string_view text_;
  Endings endings_;
  char separator_ = '\n';
  std::vector<uint32_t> starts_;
};

/// `removed` lines from `old_start` on became `added` lines from `new_start` on. Lines count from 0.
struct Range {
  size_t old_start = 0;
  size_t removed = 0;
  size_t new_start = 0;
  size_t added = 0;

  size_t old_end() const { return old_start + removed; }
  size_t new_end() const { return new_start + added; }
};

}  // namespace cordon::history
