// Git's own lock on one of its files, NAME.lock, which the user's git respects.

#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "base/fd.h"

namespace cordon::git_layers {

class GitLock {
 public:
  /// Waits a second at most, and follows no symlink.
  static Result<GitLock> take(const std::string& path);

  GitLock(GitLock&&) = default;
  GitLock& operator=(GitLock&&) = delete;
  ~GitLock();

  /// Puts a file with these bytes and the same mode in the place of the locked one, which ends the lock.
  Result<> replace(std::string_view bytes);

 private:
  GitLock(Fd folder, std::string name, Fd file)
      : folder_(std::move(folder)), name_(std::move(name)), file_(std::move(file)) {}

  Fd folder_;
  std::string name_;
  /// Empty once the lock has ended.
  Fd file_;
};

}  // namespace cordon::git_layers
