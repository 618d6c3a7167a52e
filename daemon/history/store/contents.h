// The bytes of every version that the history knows, each kept once.
//
// A small file is a compressed row of the database. A large one is a file in `copies/`: a reflink where the
// filesystem has them, and otherwise compressed. Git's objects are held in `git/` by reflink, hard link or
// copy, so that they outlive `.git`. A file that Git has unchanged needs no copy of its own.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/io.h"
#include "base/state/database.h"
#include "history/store/compression.h"
#include "history/store/version.h"
#include "workspace/git_data/objects.h"

namespace cordon::history {

/// The largest file that is read whole: to refer to a blob of Git's, to merge it, or to show its diff.
inline constexpr uint64_t max_loaded_bytes = 64 * mib;

/// The caller holds the store's lock. Only add(), add_file() and hold_git_file() may be called beside
/// another.
class Contents {
 public:
  Contents(std::string folder, state::Database& database) : folder_(std::move(folder)), database_(database) {}

  /// What these add is there for other processes only after save().
  Result<Content> add(std::string_view bytes);
  Result<Content> add_file(int file, uint64_t size);
  /// Holds the file `name` in `folder`, which is `path` below some `objects/`. Nothing where that takes a
  /// copy of more than `max_copied` bytes.
  Result<std::optional<Content>> hold_git_file(int folder, const std::string& name, const std::string& path,
                                               uint64_t max_copied);
  /// Gives how many bytes of disk all that was added takes.
  Result<uint64_t> save(state::Transaction& transaction);
  /// Forgets what was added and not saved, and closes Git's packs.
  void reset();

  /// What is written is checked against the content's name, and a mismatch is an error.
  Result<> write_to(const Content& content, const Sink& sink);
  Result<std::string> read(const Content& content);
  /// Whether an open file has that content.
  Result<bool> is_in(int file, const Content& content) const;
  /// The same bytes can be in two places.
  Result<bool> are_equal(const Content& a, const Content& b);
  git_data::Objects& git_objects();
  std::string git_folder() const { return folder_ + "/git"; }
  /// Those that it holds, by their paths below `objects/`.
  std::vector<Content> git_files() const;

  /// The name of a content in `sizes()`.
  static std::string key_of(const Content& content);
  /// The disk space that each kept content takes. A file that Git still has takes none.
  Result<std::map<std::string, uint64_t>> sizes();
  /// Deletes all but the `wanted` keys. A wanted blob is first copied out of a pack that is not wanted.
  Result<> keep_only(const std::function<bool(const std::string& key)>& wanted,
                     const std::vector<std::string>& git_blobs);

 private:
  /// The numbers are stored.
  enum class Form : uint8_t { row, compressed_file, cloned_file };
  struct Added {
    std::string key;
    Form form = Form::row;
    uint64_t disk_bytes = 0;
    std::string frame;
  };

  Result<> add_row(std::string key, std::string_view bytes);
  Result<> write_copy(const std::string& key, const Sink& sink);
  Result<> save_now();
  std::string copy_path(std::string_view key) const;

  const std::string folder_;
  state::Database& database_;
  std::optional<git_data::Objects> objects_;
  std::mutex mutex_;
  std::vector<Added> added_;
  size_t added_in_memory_ = 0;
  /// Disk space that save() has yet to report.
  std::atomic<uint64_t> unreported_ = 0;
};

}  // namespace cordon::history
