// Replaces a file that is shared by hard link with a copy of its own.

#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/error.h"

namespace cordon::hard_links {

/// What all the names of one file have in common.
struct FileId {
  static FileId of(const struct stat& status) { return {status.st_dev, status.st_ino}; }
  auto operator<=>(const FileId&) const = default;

  uint64_t device = 0;
  uint64_t inode = 0;
};

/// Makes `names`, which are paths below the folder `root`, lead to one new copy of `file`, with its mode,
/// times and extended attributes. It is a reflink where the filesystem has them, and otherwise never takes
/// the last of the disk's space.
///
/// Each name is replaced atomically, and only while it leads to the unchanged `file`. No symlink is followed.
/// After a failure some names may have been replaced. Callers must take turns, also between processes.
Result<> replace_with_copy(int root, FileId file, const std::vector<std::string>& names);

}  // namespace cordon::hard_links
