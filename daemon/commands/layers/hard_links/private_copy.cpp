#include "commands/layers/hard_links/private_copy.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <tuple>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/root.h"
#include "workspace/tree/entry.h"

namespace cordon::hard_links {
namespace {

/// Always the same, so that what a crash leaves is removed when the work is taken up again.
constexpr const char* staged_name = ".cordon-copy";
constexpr uint64_t most_space_left_free = 256 * mib;

/// The place where a file's replacement is made, beside the file. It is cleared at both ends.
class Staging {
 public:
  Staging(int root, const std::string& path)
      : name_(base_name(path)),
        folder_(sandbox::open_beneath(root, std::string(parent_path(path)), O_PATH | O_DIRECTORY)) {
    clear();
  }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() { clear(); }

  Fd open_original() const {
    return sandbox::open_beneath(folder_.get(), name_, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  }
  Fd create() const {
    return sandbox::open_beneath(folder_.get(), staged_name, O_WRONLY | O_CREAT | O_EXCL, 0600);
  }

  /// By descriptor, since a running command could give the copy's first name to another file.
  Result<> link(int copy) const {
    const std::string source = fmt::format("/proc/self/fd/{}", copy);
    if (::linkat(AT_FDCWD, source.c_str(), folder_.get(), staged_name, AT_SYMLINK_FOLLOW) == 0) return {};
    return fail_errno("cannot link the copy");
  }

  /// An exchange shows what it displaced, so a file that someone saved there meanwhile can be put back.
  Result<> replace(const struct stat& original) const {
    if (!holds(name_.c_str(), original)) return changed();
    if (rename(RENAME_EXCHANGE)) {
      if (holds(staged_name, original)) return {};
      rename(RENAME_EXCHANGE);
      return changed();
    }
    // Network filesystems have no exchange.
    if (errno == EINVAL && rename(0)) return {};
    return fail_errno("cannot replace it");
  }

  static std::unexpected<Error> changed() {
    return std::unexpected(system_error(EAGAIN, "it changed meanwhile"));
  }

 private:
  void clear() const {
    if (folder_) ::unlinkat(folder_.get(), staged_name, 0);
  }
  bool rename(unsigned flags) const {
    return ::renameat2(folder_.get(), staged_name, folder_.get(), name_.c_str(), flags) == 0;
  }
  bool holds(const char* name, const struct stat& original) const {
    struct stat now{};
    return ::fstatat(folder_.get(), name, &now, AT_SYMLINK_NOFOLLOW) == 0 &&
           FileId::of(now) == FileId::of(original) && now.st_size == original.st_size &&
           tree::nanoseconds_of(now.st_mtim) == tree::nanoseconds_of(original.st_mtim);
  }

  std::string name_;
  Fd folder_;
};

bool has_room(int file, uint64_t bytes) {
  struct statfs disk{};
  // Some filesystems report no size at all.
  if (::fstatfs(file, &disk) != 0 || disk.f_blocks == 0) return true;
  const auto block = static_cast<uint64_t>(disk.f_bsize);
  return disk.f_bavail * block >=
         bytes + std::min<uint64_t>(most_space_left_free, disk.f_blocks * block / 20);
}

Result<> copy_bytes(int from, int to, off_t size) {
  if (size == 0 || ::ioctl(to, FICLONE, from) == 0) return {};
  if (!has_room(to, size)) return std::unexpected(system_error(ENOSPC, "cannot copy it"));
  for (off_t done = 0; done < size;) {
    const ssize_t count = retry_interrupted([&] { return ::sendfile(to, from, &done, size - done); });
    if (count < 0) return fail_errno("cannot copy it");
    if (count == 0) return Staging::changed();
  }
  return {};
}

/// Leaves out those that only a privileged process may set.
void copy_extended_attributes(int from, int to) {
  const ssize_t size = ::flistxattr(from, nullptr, 0);
  if (size <= 0) return;
  std::string names(size, '\0');
  names.resize(std::max<ssize_t>(::flistxattr(from, names.data(), names.size()), 0));
  std::string value(64 * kib, '\0');
  for (const std::string_view listed : split(names, '\0')) {
    const std::string name(listed);
    const ssize_t length = ::fgetxattr(from, name.c_str(), value.data(), value.size());
    if (length >= 0) ::fsetxattr(to, name.c_str(), value.data(), length, 0);
  }
}

Result<> copy_metadata(int from, int to, const struct stat& original) {
  const bool has_same_owner = ::fchown(to, original.st_uid, original.st_gid) == 0;
  copy_extended_attributes(from, to);
  if (::fchmod(to, original.st_mode & (has_same_owner ? 07777 : 0777)) != 0)
    return fail_errno("cannot set the copy's mode");
  // A copy with a new time costs a rebuild at worst, which is better than a file that cannot be written.
  const std::array<timespec, 2> times{original.st_atim, original.st_mtim};
  std::ignore = ::futimens(to, times.data());
  return {};
}

}  // namespace

Result<> replace_with_copy(int root, FileId file, const std::vector<std::string>& names) {
  Fd copy;
  struct stat original{};
  for (const std::string& path : names) {
    const Staging staging(root, path);
    if (base_name(path) == staged_name) continue;
    if (copy) {
      TRY(staging.link(copy.get()));
    } else {
      const Fd source = staging.open_original();
      if (!source || ::fstat(source.get(), &original) != 0) return fail_errno("cannot read it");
      if (FileId::of(original) != file || !S_ISREG(original.st_mode)) return Staging::changed();
      copy = staging.create();
      if (!copy) return fail_errno("cannot create a file beside it");
      TRY(copy_bytes(source.get(), copy.get(), original.st_size));
      TRY(copy_metadata(source.get(), copy.get(), original));
    }
    TRY(staging.replace(original));
  }
  return {};
}

}  // namespace cordon::hard_links
