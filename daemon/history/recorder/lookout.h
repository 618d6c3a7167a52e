// Where the tree may differ from the baseline. Events say where to look, and a scan decides.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "workspace/root/mount_watch.h"
#include "workspace/tree/rebuildable.h"
#include "workspace/tree/watches.h"

namespace cordon::history {

/// What to read in one folder.
struct Suspects {
  /// Every name, and not only those below.
  bool all = false;
  /// These are read whatever their stamps say.
  std::set<std::string> names;
};

/// By folder.
using Dirty = std::map<std::string, Suspects>;

void add_dirty(Dirty& dirty, std::string_view path);

/// The folders that this process has entered. It holds no file's name. For one thread at a time.
class Lookout {
 public:
  /// A folder that gets no watch is read at every look.
  Lookout(const workspace::Workspace& workspace, std::optional<size_t> max_watches);

  /// The workspace, and before it the repository if that lies outside.
  const std::vector<std::string>& tops() const { return tops_; }
  tree::Rebuildable& rebuildable() { return rebuildable_; }

  /// What may have changed since the last call. Where there is no telling, it forgets every folder and gives
  /// the tops.
  Result<Dirty> take();
  /// Has the next call give everything.
  void lose_track() { top_.reset(); }

  /// A scan goes down only into folders that are not known.
  bool knows(const std::string& folder, uint64_t inode) const;
  /// Before the folder is listed, so that no change falls in between. `opened` is -1 if it cannot be read.
  void enter(const std::string& folder, int opened, uint64_t inode);
  /// For a folder in which nothing is followed.
  void stop_watching(const std::string& folder);
  /// With all below it.
  void forget(const std::string& folder);

  size_t unwatched() const { return unwatched_.size(); }

 private:
  struct Folder {
    uint64_t inode = 0;
    std::optional<int> watch;
  };

  const workspace::Workspace& workspace_;
  std::vector<std::string> tops_;
  tree::Watches watches_;
  tree::Rebuildable rebuildable_;
  workspace::MountWatch mounts_;
  /// The workspace's inode and the version of its mounts. Empty while nothing can be relied on.
  std::optional<std::pair<uint64_t, uint64_t>> top_;
  std::map<std::string, Folder> folders_;
  std::set<std::string> unwatched_;
};

/// The absolute folder for which `outer_git` stands, or "".
std::string outer_git_of(const workspace::Workspace& workspace);

}  // namespace cordon::history
