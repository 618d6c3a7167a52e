// Git's index (gitformat-index(5), versions 2 to 4, split or whole): which paths it tracks, and whether it
// could lead git out of the work tree.

#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace cordon::git_data {

/// The paths in an index, and the object of each. A default one is empty.
class GitIndex {
 public:
  /// Gives the bytes of a file that lies beside the index.
  using ReadSibling = std::function<Result<std::string>(const std::string& name)>;

  /// `hash_size` is 20 for SHA-1 and 32 for SHA-256. The bytes are not trusted: any damage is an error whose
  /// message is a clause about the index.
  static Result<GitIndex> parse(std::string_view bytes, size_t hash_size, const ReadSibling& read_sibling);

  /// Reads the index in `git_dir`, following no symlink. A missing one is empty.
  static Result<GitIndex> read(const std::string& git_dir, size_t hash_size);

  bool has(std::string_view path) const;
  /// The raw name of the object that it holds for `path`. Empty where there is none.
  std::string_view object_id(std::string_view path) const;
  /// Of all its paths, one after another.
  std::string_view object_ids() const { return ids_; }
  bool has_any_below(std::string_view folder) const;
  /// Whether git noted this inode and change time for `path`, when it last saw that the file holds that
  /// object.
  bool has_stamp(std::string_view path, uint64_t inode, int64_t changed_ns) const;

 private:
  struct Span {
    uint32_t start = 0;
    uint32_t size = 0;
    /// Where its object name starts in `ids_`.
    uint32_t id = 0;
    /// Git keeps the low 32 bits.
    uint32_t inode = 0;
    int64_t changed_ns = 0;
  };

  /// Appends the file's paths, and gives its extensions.
  Result<std::string_view> read_entries(std::string_view bytes, size_t hash_size);
  Result<> add_shared_entries(std::string_view link, size_t hash_size, const ReadSibling& read_sibling);
  std::string_view text_of(Span span) const { return std::string_view(text_).substr(span.start, span.size); }
  /// The first path that does not sort before `path`, or nothing.
  std::string_view first_from(std::string_view path) const;
  const Span* find(std::string_view path) const;

  std::string text_;
  std::string ids_;
  size_t id_size_ = 0;
  std::vector<Span> paths_;
};

/// Whether two indexes stage the same, and differ at most in what git has noted about the files' stamps.
bool stages_the_same(std::string_view index, std::string_view other);

/// Whether git, reading these bytes as an index, could find a path that leaves the work tree or enters a
/// `.git`. Git checks a path when it adds one and never when it reads one, and `git status` starts a git in
/// each submodule that the index names. Bytes that git might read in two ways count as such a path.
bool index_may_leave_work_tree(std::string_view bytes, size_t hash_size);

}  // namespace cordon::git_data
