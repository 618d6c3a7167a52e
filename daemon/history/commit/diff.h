// Comparing and merging versions of a file, line by line.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "history/commit/change.h"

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

/// The ranges in which two texts differ, line endings included. They are the fewest lines possible unless the
/// texts are so different that the search would be slow; then one range covers all that differs.
std::vector<Range> diff_lines(const Lines& before, const Lines& after);

/// The same for two files' bytes, in any encoding. Binary files have no ranges.
std::vector<Range> diff_files(std::string_view before, std::string_view after);

/// The hunks of a unified diff with three lines of context, as UTF-8 where the files are UTF-8 or have a byte
/// order mark. Empty for a binary file.
std::optional<std::string> unified_hunks(std::string_view before, std::string_view after);

/// One file's part of a diff in Git's format. It holds the file's text as it is.
std::string file_diff(const std::string& old_path, const std::optional<FileState>& before,
                      const std::string& path, const std::optional<FileState>& after);

/// `base` with the changes of both `ours` and `theirs`. Empty where those touch, or for a binary file.
std::optional<std::string> merge_files(std::string_view base, std::string_view ours, std::string_view theirs);

/// Where that fails for text: the first lines that both change, as each side has them. Otherwise empty.
struct Collision {
  std::string ours;
  std::string theirs;
};
std::optional<Collision> find_collision(std::string_view base, std::string_view ours,
                                        std::string_view theirs);

}  // namespace cordon::history
