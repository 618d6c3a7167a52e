#include "landmarks.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

namespace cordon::sandbox {

Result<> Landmarks::expect_mount(const std::string& path, int shown) {
  struct stat status{};
  if (::fstat(shown, &status) != 0) return fail_errno("cannot inspect {}", path);
  expected_[path] = File{status.st_dev, status.st_ino};
  return {};
}

void Landmarks::expect_nothing(const std::string& path) {
  expected_[path] = std::nullopt;
}

void Landmarks::forget_below(const std::string& path) {
  // Erases every key that starts with `path` and a slash, since '0' is the character after '/'.
  expected_.erase(expected_.lower_bound(path + "/"), expected_.lower_bound(path + "0"));
}

Result<> Landmarks::check() const {
  const auto holds = [](const std::string& path, const std::optional<File>& file) {
    struct statx status{};
    if (::statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_INO, &status) != 0)
      return !file && (errno == ENOENT || errno == ENOTDIR);
    return file && (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0 && status.stx_ino == file->inode &&
           makedev(status.stx_dev_major, status.stx_dev_minor) == file->device;
  };
  for (const auto& [path, file] : expected_) {
    if (!holds(path, file))
      return std::unexpected(Error{Code::sandbox_unavailable, path + " changed", ESTALE});
  }
  return {};
}

}  // namespace cordon::sandbox
