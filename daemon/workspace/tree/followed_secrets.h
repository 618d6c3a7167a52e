// Keeps a secret one when a folder above it is renamed, which no guard prevents. Under its new path, such as
// one in `node_modules`, its name may no longer say what it is.

#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "base/fd.h"
#include "workspace/tree/entry.h"

namespace cordon::tree {

/// It holds each secret open, and asks the kernel where it is now. The paths of those that have moved are
/// stored, for other daemons and the next start. Paths are absolute. Thread-safe.
class FollowedSecrets {
 public:
  FollowedSecrets(std::string workspace, const std::string& state_folder)
      : workspace_(std::move(workspace)), file_(state_folder + "/moved-secrets") {}

  /// A file that was judged by its name and bytes, or a folder that cannot be listed.
  struct Sighting {
    std::string path;
    uint64_t inode = 0;
    bool is_secret = false;
    bool has_moved = false;
  };
  /// Takes all that one look at the tree found. Gives the secrets, with those that the look has missed.
  std::vector<Sighting> complete(std::vector<Sighting> seen);

  /// The paths of those that were missed. With `look_again`, it first finds out where each secret is.
  std::set<std::string> moved(bool look_again);

  /// An open file keeps its filesystem from being unmounted, so one on another mount is held only meanwhile.
  void set_commands_running(bool are_running);

 private:
  struct Followed {
    Fd handle;
    std::string path;
    bool has_moved = false;
    bool is_on_another_mount = false;
  };

  void follow(const std::string& path, bool has_moved);
  /// False once it is no longer there to follow.
  bool locate(Followed& secret) const;
  void load();
  void store();
  std::set<std::string> moved_paths() const;

  const std::string workspace_;
  const std::string file_;
  std::mutex mutex_;
  /// By inode.
  std::map<uint64_t, Followed> followed_;
  bool are_commands_running_ = false;
  Stamp file_stamp_;
  std::set<std::string> stored_;
};

}  // namespace cordon::tree
