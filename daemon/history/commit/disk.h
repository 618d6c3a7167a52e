// Single steps on the files below a root folder. Each step finds its folder afresh from the root and follows
// no symlink, so swapping a folder for a link between two steps cannot lead a write elsewhere.

#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "base/fd.h"
#include "history/commit/change.h"
#include "history/store/contents.h"

namespace cordon::history {

class Disk {
 public:
  /// `outer_git` is the absolute folder that stands behind that path, if any. `contents` has the stored
  /// files.
  explicit Disk(int root, std::string outer_git = "", Contents* contents = nullptr)
      : root_(root), outer_git_(std::move(outer_git)), contents_(contents) {}

  /// On failure the Fd is empty and errno is set.
  Fd open(const std::string& path, int flags, mode_t mode = 0) const;

  /// A path that passes through a file is missing.
  Result<Found> read(const std::string& path) const;
  /// The same without a file's bytes. `file` is left open for them, unless it may not be read.
  Result<Found> look(const std::string& path, Fd& file) const;
  /// Whether what look() gave has the content of `state`, whatever its attributes.
  Result<bool> holds(const Found& found, const Fd& file, const FileState& state) const;
  Result<bool> exists(const std::string& path) const;
  Result<std::vector<std::string>> list(const std::string& folder) const;

  /// Writes a new file and starts its writeback; sync_file() completes that. What cannot be kept of its
  /// attributes is added to `lost`. A symlink gives an empty Fd.
  Result<Fd> create(const std::string& path, const FileState& state, std::vector<std::string>& lost) const;

  /// Fails with EEXIST rather than replace something.
  Result<> move(const std::string& from, const std::string& to) const;
  /// Atomic. False, with nothing done, on a filesystem that cannot.
  Result<bool> exchange(const std::string& a, const std::string& b) const;

  /// These succeed when there is nothing to do. A folder that is not empty stays.
  Result<> remove_file(const std::string& path) const;
  Result<> make_folder(const std::string& path, mode_t mode) const;
  Result<> remove_folder(const std::string& path) const;
  Result<> set_mode(const std::string& path, mode_t mode) const;
  /// Sets the owner and group, if this user may.
  void offer_folder(const std::string& path, uid_t owner, gid_t group) const;

  Result<> sync_folder(const std::string& path) const;
  /// The whole filesystem, which is quicker than syncing thousands of files.
  Result<> sync_all(const std::string& folder) const;

 private:
  struct Entry {
    Fd folder;
    std::string name;
  };
  Entry locate(const std::string& path) const;

  int root_;
  std::string outer_git_;
  Contents* contents_;
};

Result<> sync_file(const Fd& file, const std::string& path);

}  // namespace cordon::history
