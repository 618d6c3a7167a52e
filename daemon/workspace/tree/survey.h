#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "workspace/root/mount_watch.h"
#include "workspace/tree/listing.h"
#include "workspace/tree/stamp.h"
#include "workspace/tree/watches.h"

namespace cordon::tree {

/// Knows where the workspace's Git data, protected files and secret files may be, by their names. The first
/// call walks the workspace, ignored folders included, without following symlinks or entering a `.git`. Later
/// calls cost microseconds when nothing has changed. Thread-safe.
class Survey {
 public:
  explicit Survey(const workspace::Workspace& workspace, std::optional<size_t> max_watches = std::nullopt)
      : top_(workspace.path()), watches_(max_watches), mounts_(workspace) {}

  /// As of this call, sorted, and relative to the workspace. Folders that cannot be read are among them.
  Result<std::shared_ptr<const std::vector<Entry>>> entries();

  /// Every entry named `.git`, and every folder that could hide one.
  Result<std::vector<std::string>> git_entries();

 private:
  Result<> refresh();
  std::set<std::string> take_changes();
  void forget(const std::string& path);
  void note(std::string path, Type type, std::deque<std::string>& unread);
  Result<> read_folder(const std::string& path, std::deque<std::string>& unread);

  std::string top_;
  std::mutex mutex_;
  Watches watches_;
  workspace::MountWatch mounts_;
  uint64_t walked_mounts_ = 0;
  /// The top's own. It is empty until a walk has succeeded.
  std::optional<Stamp> walked_;
  std::set<std::string> folders_;
  /// Folders that each call must look at. One with no stamp is read again whatever it looks like.
  std::map<std::string, std::optional<Stamp>> unwatched_;
  std::map<std::string, Type> found_;
  std::shared_ptr<const std::vector<Entry>> published_;
};

}  // namespace cordon::tree
