// Single steps on the files below a root folder. Each step finds its folder afresh from the root and follows
// no symlink, so swapping a folder for a link between two steps cannot lead a write elsewhere.

#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "base/fd.h"
#include "history/change.h"

namespace cordon::history {

class Disk {
 public:
  explicit Disk(int root) : root_(root) {}

  /// A path that passes through a file is missing.
  Result<Found> read(const std::string& path) const;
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
  Result<> sync_folder(const std::string& path) const;

 private:
  struct Entry {
    Fd folder;
    std::string name;
  };
  Entry locate(const std::string& path) const;

  int root_;
};

Result<> sync_file(const Fd& file, const std::string& path);

}  // namespace cordon::history
