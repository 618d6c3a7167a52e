// Opening files so that the kernel itself keeps the path inside a folder.

#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "base/error.h"
#include "base/fd.h"

namespace cordon::sandbox {

/// Opens `path` below `folder` with openat2. The kernel refuses a path that leaves the folder (EXDEV) or
/// has a symlink in any component (ELOOP). O_CLOEXEC is added. On failure the Fd is empty and errno is set.
Fd open_beneath(int folder, const std::string& path, int flags, mode_t mode = 0);

/// The same for an absolute path: no component may be a symlink.
Fd open_without_symlinks(const std::string& path, int flags);

/// A descriptor of the workspace's folder, from which every access to its files starts.
class Root {
 public:
  /// `path` is absolute and has no symlink in it.
  static Result<Root> open(const std::string& path);

  int fd() const { return fd_.get(); }
  const std::string& path() const { return path_; }

  struct Opened {
    Fd fd;
    /// Where the file really is, relative to the root.
    std::string resolved;
  };

  /// Opens a relative path, following the symlinks that stay inside, absolute ones included. One that leaves
  /// is `symlink_escape`. The open itself follows none, so `resolved` names the file that was opened even
  /// if links change meanwhile.
  Result<Opened> open_following(const std::string& path, int flags) const;

 private:
  Root(Fd fd, std::string path) : fd_(std::move(fd)), path_(std::move(path)) {}

  Result<std::string> resolve(const std::string& path) const;

  Fd fd_;
  std::string path_;
};

}  // namespace cordon::sandbox
