#include "commands/layers/git/git_lock.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "base/io.h"
#include "base/path.h"
#include "sandbox/root.h"

namespace cordon::git_layers {

Result<GitLock> GitLock::take(const std::string& path) {
  constexpr int attempts = 100;
  Fd folder = sandbox::open_without_symlinks(std::string(parent_path(path)), O_PATH | O_DIRECTORY);
  std::string name(base_name(path));
  for (int attempt = 0;; ++attempt) {
    if (Fd file = sandbox::open_beneath(folder.get(), name + ".lock", O_WRONLY | O_CREAT | O_EXCL, 0600))
      return GitLock(std::move(folder), std::move(name), std::move(file));
    if (errno != EEXIST || attempt == attempts) return fail_errno("cannot create {}.lock", name);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

GitLock::~GitLock() {
  if (file_) ::unlinkat(folder_.get(), (name_ + ".lock").c_str(), 0);
}

Result<> GitLock::replace(std::string_view bytes) {
  TRY(write_all(file_.get(), bytes));
  struct stat status{};
  if (::fstatat(folder_.get(), name_.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 ||
      ::fchmod(file_.get(), status.st_mode & ACCESSPERMS) != 0 ||
      ::renameat(folder_.get(), (name_ + ".lock").c_str(), folder_.get(), name_.c_str()) != 0)
    return fail_errno("cannot replace {}", name_);
  file_.reset();
  return {};
}

}  // namespace cordon::git_layers
