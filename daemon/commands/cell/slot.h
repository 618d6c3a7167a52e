// The folders in Cordon's cache that back one cell.

#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "base/file_lock.h"
#include "sandbox/view.h"

namespace cordon::cell {

/// A file that Cordon provides for commands to read or run.
struct OwnFile {
  /// Relative to the folder that holds them all.
  std::string path;
  std::string text;
  /// Then `text` is its target.
  bool is_symlink = false;
};

/// The host folders of one running cell. Several daemons may serve one workspace, and overlayfs lets no two
/// mounts share their changes, so each locks the first slot that is free.
class Slot {
 public:
  static Result<Slot> take(const std::string& cache_folder);
  Slot(Slot&&) = default;
  ~Slot();

  /// Holds the changes to package caches, which last for the next daemon that takes the slot.
  const std::string& folder() const { return folder_; }
  /// Holds what lasts only as long as this cell.
  const std::string& run_folder() const { return run_folder_; }
  int lock() const { return lock_.fd(); }

  /// Creates the sandbox's own folders that `view` names, and writes `files` into `own_folder`.
  static Result<> populate(const sandbox::View& view, const std::string& own_folder,
                           const std::vector<OwnFile>& files);

 private:
  Slot(std::string folder, FileLock lock);

  std::string folder_;
  std::string run_folder_;
  FileLock lock_;
};

}  // namespace cordon::cell
