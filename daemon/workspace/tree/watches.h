#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/fd.h"

namespace cordon::tree {

/// Learns from inotify which names come and go in some folders. Not thread-safe.
class Watches {
 public:
  /// By default it takes at most half of the user's watches, since editors need theirs.
  explicit Watches(std::optional<size_t> limit) : limit_(limit) {}

  /// False where the folder's changes will not be reported: the watches have run out, or its filesystem can
  /// change without this kernel knowing.
  bool add(int folder, const std::string& path);
  void remove(const std::string& path);
  void clear();

  enum class Change { file, folder, folder_attributes };
  using Changed = std::function<void(std::string path, Change change)>;
  /// Reports every change so far. False if some were lost.
  bool drain(const Changed& changed);

 private:
  std::optional<size_t> limit_;
  Fd inotify_;
  std::map<std::string, int> by_path_;
  /// One folder has several paths under a bind mount, and for a moment when it moves.
  std::map<int, std::set<std::string>> by_watch_;
};

}  // namespace cordon::tree
