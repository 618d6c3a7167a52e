#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

#include "base/path.h"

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

}  // namespace cordon::files
