// What `stat` says about a file, kept in order to tell later whether it has changed.

#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <ctime>
#include <string>

namespace cordon::tree {

inline constexpr int64_t second_ns = 1'000'000'000;

inline int64_t nanoseconds_of(const timespec& time) {
  return (time.tv_sec * second_ns) + time.tv_nsec;
}

/// Changes whenever a file's bytes or a folder's names do. No process can set a ctime.
struct Stamp {
  static Stamp of(const struct stat& status) {
    return {status.st_dev, status.st_ino, status.st_size, nanoseconds_of(status.st_ctim)};
  }

  /// Of a symlink itself. A default one where there is nothing.
  static Stamp at(const std::string& path) {
    struct stat status{};
    return ::lstat(path.c_str(), &status) == 0 ? of(status) : Stamp();
  }

  /// Filesystems keep coarse times, so a second change soon after the first may leave the same stamp.
  bool is_settled() const { return (changed_ns / second_ns) + 2 < std::time(nullptr); }

  bool operator==(const Stamp&) const = default;

  uint64_t device = 0;
  uint64_t inode = 0;
  int64_t size = 0;
  int64_t changed_ns = 0;
};

}  // namespace cordon::tree
