// inotify on Git's folders, which the workspace's tree state does not enter.

#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "workspace/tree/watches.h"

namespace cordon::quarantine {

/// Paths are absolute. For one thread at a time.
class FolderWatch {
 public:
  explicit FolderWatch(tree::Wakeup& wakeup) : watches_(std::nullopt, true, &wakeup) {}

  /// Has each change in the open folder ring the wakeup.
  void wake_on(int folder, const std::string& path);
  /// The same for the folder that holds a file.
  void wake_on_file(const std::string& path);

  /// Every symlink below `top`. The first call walks it, and later ones read only what events have named.
  const std::set<std::string>& symlinks_below(const std::string& top);
  /// The paths at or below `top` that may have changed since the last call, each with all below it.
  std::set<std::string> take_changes(const std::string& top);

  /// Takes the events so far, so that they wake nobody again.
  void drain();

 private:
  struct Tree {
    uint64_t inode = 0;
    /// To be read again.
    std::set<std::string> dirty;
    std::set<std::string> symlinks;
    /// Nothing until somebody asks for them.
    std::optional<std::set<std::string>> changes;
  };

  Tree& current(const std::string& top);
  void forget(const std::string& path, Tree& tree);
  void read(const std::string& path, Tree& tree);
  bool watch(int folder, const std::string& path);

  tree::Watches watches_;
  /// The watch and the inode of each folder.
  std::map<std::string, std::pair<int, uint64_t>> watched_;
  std::map<std::string, Tree, std::less<>> trees_;
};

}  // namespace cordon::quarantine
