// The folders that Cordon keeps for each workspace, in the user's state and cache, and freeing those of
// workspaces that have gone.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "workspace/root/workspace.h"

namespace cordon::workspace {

/// Notes the workspace's path in its state folder, whose name holds only a digest of it.
void label_state_folder(const Workspace& workspace);

/// A workspace that has been renamed gets the history of its old path. Grants and tokens do not follow.
void adopt_moved_history(const Workspace& workspace);

struct OwnFolders {
  /// The workspace. Empty where its folders have no label, because only release 1.0.0 has used them.
  std::string path;
  std::string identity;
  /// Either may not exist.
  std::string state;
  std::string cache;

  bool is_abandoned() const;
  /// Whether a daemon has a sandbox or a command there.
  bool is_in_use() const;
  Result<> remove() const;
};

/// Of all the user's workspaces, of which `any` is one.
std::vector<OwnFolders> list_own_folders(const Workspace& any);

/// The space that deleting a folder would free.
uint64_t disk_usage(const std::string& folder);

}  // namespace cordon::workspace
