// A folder in Cordon's state that the daemon shares with one command, and no other.

#pragma once

#include <memory>
#include <string>

#include "base/error.h"
#include "base/file_lock.h"

namespace cordon::commands {

/// Each takes the lowest number that is free, so that commands which follow each other can use the same
/// spare. It is empty at first.
class PrivateFolder {
 public:
  /// `all` is CellPlan::private_folders.
  static Result<std::shared_ptr<PrivateFolder>> take(const std::string& all, bool is_mounted);
  PrivateFolder(std::string path, bool is_mounted, FileLock lock)
      : path_(std::move(path)), is_mounted_(is_mounted), lock_(std::move(lock)) {}
  ~PrivateFolder();

  int fd() const { return lock_.fd(); }
  const std::string& path() const { return path_; }
  /// As the command sees it.
  std::string inner_path() const;

 private:
  Result<> empty() const;

  std::string path_;
  bool is_mounted_;
  FileLock lock_;
};

}  // namespace cordon::commands
