// Reading and writing the files of one cgroup.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/fd.h"
#include "base/file_lock.h"

namespace cordon::limits {

/// A place in the cgroup v2 hierarchy, by its path. It need not exist.
class Cgroup {
 public:
  explicit Cgroup(std::string path) : path_(std::move(path)) {}

  const std::string& path() const { return path_; }
  std::string_view name() const;
  Cgroup parent() const;
  Cgroup child(std::string_view name) const;
  std::vector<Cgroup> children() const;

  /// One that exists already is no error.
  Result<> create() const;
  /// True if it is gone. The kernel refuses while it has a process or a child.
  bool remove() const;

  bool has(std::string_view file) const;
  Result<std::string> read(std::string_view file) const;
  /// Nothing where the file is missing or says "max".
  std::optional<uint64_t> number(std::string_view file) const;
  /// One value of a file of "key value" lines. 0 where the file or the key is missing.
  uint64_t count(std::string_view file, std::string_view key) const;
  Result<Fd> open_for_writing(std::string_view file) const;
  Result<> write(std::string_view file, std::string_view value) const;

  /// An advisory lock that lasts as long as the descriptor. Empty if somebody else holds it.
  FileLock try_lock() const;

 private:
  std::string path_;
};

}  // namespace cordon::limits
