// The entries of a tree: an entry's type and stamp, the comparison of two lists of entries, and the listing
// of one folder.

#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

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

  /// For a file of rules, which is often a symlink.
  static Stamp through_links(const std::string& path) {
    struct stat status{};
    return ::stat(path.c_str(), &status) == 0 ? of(status) : Stamp();
  }

  /// Filesystems keep coarse times, so a second change soon after the first may leave the same stamp.
  bool is_settled() const { return (changed_ns / second_ns) + 2 < std::time(nullptr); }

  bool operator==(const Stamp&) const = default;

  uint64_t device = 0;
  uint64_t inode = 0;
  int64_t size = 0;
  int64_t changed_ns = 0;
};

enum class Type : uint8_t {
  /// Anything but a folder or a symlink, so also a FIFO, a socket or a device.
  file,
  folder,
  symlink,
  /// What it is or holds cannot be found out, as with a folder that may not be read.
  sealed,
};

struct Entry {
  std::string path;
  Type type = Type::file;

  // Only a Walk fills in the rest.

  /// See Coverage::names_ignored. Such an entry has no mode and no stamp.
  bool is_ignored = false;
  /// As `stat` gives it, with the bits for the type. 0 where `stat` failed.
  mode_t mode = 0;
  /// Left empty for a folder that the walk entered, since the entries in it say how it changed.
  Stamp stamp{};
  /// A hash of the bytes, for a file that was written so recently that its stamp may survive another write.
  std::optional<size_t> digest = std::nullopt;

  /// Whether nothing shows that the entry changed between the two readings.
  bool operator==(const Entry& other) const {
    return path == other.path && type == other.type && is_ignored == other.is_ignored && mode == other.mode &&
           stamp == other.stamp && (!digest || !other.digest || digest == other.digest);
  }
};

/// Calls `differs(const Item* before, const Item* after)` for each path whose item is not the same in both
/// lists, in order, with null for the side that lacks it. The lists are sorted by their items' `path`.
template <class Item, class Differs>
void compare(const std::vector<Item>& before, const std::vector<Item>& after, Differs differs) {
  constexpr const Item* absent = nullptr;
  auto was = before.begin();
  for (const Item& now : after) {
    for (; was != before.end() && was->path < now.path; ++was) differs(&*was, absent);
    if (was == before.end() || was->path != now.path) {
      differs(absent, &now);
      continue;
    }
    if (*was != now) differs(&*was, &now);
    ++was;
  }
  for (; was != before.end(); ++was) differs(&*was, absent);
}

/// Takes `path` and all below it out of a set or map that is sorted by path, and hands each node to `take`.
template <class Sorted, class Take>
void extract_tree(Sorted& sorted, const std::string& path, Take take) {
  if (const auto own = sorted.find(path); own != sorted.end()) take(sorted.extract(own));
  // "0" follows "/".
  const auto last = path == "." ? sorted.end() : sorted.lower_bound(path + '0');
  for (auto below = path == "." ? sorted.begin() : sorted.lower_bound(path + '/'); below != last;)
    take(sorted.extract(below++));
}

template <class Sorted>
void erase_tree(Sorted& sorted, const std::string& path) {
  extract_tree(sorted, path, [](auto /*dropped*/) {});
}

/// What a newly opened folder holds, with names as paths.
Result<std::vector<Entry>> list_entries(int folder);
/// The same for an absolute path that has no symlink in it. Empty where it cannot be read.
std::vector<Entry> entries_in(const std::string& folder);

/// Of a name in `folder`, or of an absolute path. Nothing where it does not exist.
std::optional<Type> type_at(int folder, const std::string& name);
std::optional<Type> type_at(const std::string& path);
/// The same for a name that a listing of `folder` gave with this `d_type`. It seldom takes a system call.
std::optional<Type> listed_type(int folder, const char* name, unsigned char d_type);

}  // namespace cordon::tree
