// Reading folders for the file tools: one at a time, or all below one on several threads. It marks or leaves
// out what Git ignores, and never shows Git's data.

#pragma once

#include <dirent.h>
#include <sys/stat.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/fd.h"
#include "base/io.h"
#include "base/path.h"
#include "workspace/files/ignore.h"
#include "workspace/files/notes.h"
#include "workspace/root/workspace.h"

namespace cordon::files {

enum class EntryType { folder, file, symlink, other };

inline EntryType type_of(mode_t mode) {
  if (S_ISDIR(mode)) return EntryType::folder;
  if (S_ISREG(mode)) return EntryType::file;
  return S_ISLNK(mode) ? EntryType::symlink : EntryType::other;
}

/// Something that a folder holds.
struct Entry {
  /// The path from the workspace, with a slash after a folder. Keys sort by their bytes, which is Git's
  /// order, and a folder's key is the start of every key below it.
  std::string key;
  EntryType type = EntryType::file;
  bool ignored = false;

  bool is_folder() const { return type == EntryType::folder; }
  std::string_view path() const {
    return std::string_view(key).substr(0, key.size() - (is_folder() ? 1 : 0));
  }
  std::string_view name() const { return base_name(path()); }
  bool is_hidden() const { return name().starts_with('.'); }
};

/// Calls `visit(const char* name, unsigned char d_type)` for all that a newly opened folder holds but "." and
/// "..", until that gives false. Gives 0, or the errno of a failure.
template <class Visit>
int for_each_name(int folder, Visit visit) {
  alignas(dirent64) std::array<char, 32 * kib> buffer;
  for (;;) {
    const ssize_t size =
        retry_interrupted([&] { return ::getdents64(folder, buffer.data(), buffer.size()); });
    if (size <= 0) return size == 0 ? 0 : errno;
    for (ssize_t at = 0; at < size;) {
      const auto& record = *reinterpret_cast<const dirent64*>(buffer.data() + at);
      at += record.d_reclen;
      const char* name = record.d_name;
      if (name[0] == '.' && (name[1] == '\0' || (name[1] == '.' && name[2] == '\0'))) continue;
      if (!visit(name, record.d_type)) return 0;
    }
  }
}

/// One folder as it was read.
struct Folder {
  Fd fd;
  IgnoreScope scope;
  /// In the order of their keys, without Git's data.
  std::vector<Entry> entries;
};

/// Opens a folder by its path from the workspace, following no symlink. The message names the folder.
Result<Fd> open_folder(const workspace::Workspace& workspace, std::string_view path);

/// Reads the folder at `path`, whose own scope is `scope`. More than `limit` entries is `output_too_large`.
Result<Folder> read_folder(std::string_view path, IgnoreScope scope,
                           size_t limit = std::numeric_limits<size_t>::max());

/// The same for a folder whose parent has the scope `outer`.
Result<Folder> read_subfolder(std::string_view path, const IgnoreScope& outer,
                              size_t limit = std::numeric_limits<size_t>::max());

inline constexpr size_t max_walk_threads = 8;

struct WalkPlan {
  /// A folder, by its resolved path from the workspace. If Git ignores it, naming it includes what is
  /// ignored.
  std::string start;
  /// 1 visits only what `start` itself holds.
  size_t max_depth = std::numeric_limits<size_t>::max();
  bool include_ignored = false;
  /// Asked just before a folder is entered, so it may narrow as the walk goes on.
  std::function<bool(const Entry&)> wants;
  /// Hears of each entry that is left out because Git ignores it. May be empty.
  std::function<void(const Entry&)> on_ignored;
  /// What a folder holds, in the order of the keys, where that is known without reading it. May be empty.
  std::function<std::vector<Entry>(std::string_view folder)> recall;
  /// `batch` is some of what `folder` holds, in order, wanted or not. Entries other than folders may be moved
  /// from. Calls with the same `thread`, below max_walk_threads, never overlap.
  std::function<void(size_t thread, int folder, std::span<Entry> batch)> visit;
};

/// Visits what lies below a folder, on several threads, roughly in the order of the keys. It follows no
/// symlink and never shows Git's data. A folder that cannot be read leaves a note.
Result<> walk(const workspace::Workspace& workspace, const WalkPlan& plan, Notes& notes,
              const std::stop_token& cancelled);

/// Tells the client that a walk includes what Git ignores, because it starts in an ignored folder.
void note_ignored_start(std::string_view start, Notes& notes);

std::unexpected<Error> cancelled_error();

}  // namespace cordon::files
