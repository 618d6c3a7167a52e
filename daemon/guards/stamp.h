#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <ctime>

namespace cordon::guards {

/// Changes whenever a file's bytes or a folder's names do. No process can set a ctime.
struct Stamp {
  static Stamp of(const struct stat& status) {
    return {status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
  }

  /// Filesystems keep coarse times, so a second change soon after the first may leave the same stamp.
  bool is_settled() const { return seconds + 2 < std::time(nullptr); }

  bool operator==(const Stamp&) const = default;

  uint64_t device = 0;
  uint64_t inode = 0;
  int64_t size = 0;
  int64_t seconds = 0;
  int64_t nanoseconds = 0;
};

}  // namespace cordon::guards
