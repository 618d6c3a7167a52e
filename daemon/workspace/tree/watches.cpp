#include "workspace/tree/watches.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"

namespace cordon::tree {
namespace {

constexpr auto shared_filesystems =
    std::to_array<uint32_t>({NFS_SUPER_MAGIC, V9FS_MAGIC, FUSE_SUPER_MAGIC, CIFS_SUPER_MAGIC,
                             SMB2_SUPER_MAGIC, CEPH_SUPER_MAGIC, AFS_FS_MAGIC});

bool reports_every_change(int folder) {
  struct statfs filesystem{};
  return ::fstatfs(folder, &filesystem) == 0 &&
         std::ranges::count(shared_filesystems, static_cast<uint32_t>(filesystem.f_type)) == 0;
}

size_t half_of_the_users_watches() {
  const std::string text = read_file_at(AT_FDCWD, "/proc/sys/fs/inotify/max_user_watches", kib).value_or("");
  return parse_integer<size_t>(trim(text)).value_or(8192) / 2;
}

}  // namespace

bool Watches::add(int folder, const std::string& path) {
  if (!limit_) limit_ = half_of_the_users_watches();
  if (by_watch_.size() >= *limit_ || !reports_every_change(folder)) return false;
  if (!inotify_) inotify_ = Fd(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  // By descriptor, so that the folder that is watched is the one that is then read.
  const int watch = ::inotify_add_watch(inotify_.get(), fmt::format("/proc/self/fd/{}", folder).c_str(),
                                        IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_ONLYDIR);
  if (watch < 0) return false;
  by_path_[path] = watch;
  by_watch_[watch].insert(path);
  return true;
}

void Watches::remove(const std::string& path) {
  const auto known = by_path_.extract(path);
  if (!known) return;
  std::set<std::string>& paths = by_watch_[known.mapped()];
  paths.erase(path);
  if (!paths.empty()) return;
  by_watch_.erase(known.mapped());
  ::inotify_rm_watch(inotify_.get(), known.mapped());
}

void Watches::clear() {
  inotify_.reset();
  by_path_.clear();
  by_watch_.clear();
}

bool Watches::drain(const Changed& changed) {
  if (!inotify_) return true;
  std::array<char, 64 * kib> buffer;
  // Bounded, since a running command can make events as fast as they are read.
  for (int round = 0; round < 256; ++round) {
    const ssize_t count =
        retry_interrupted([&] { return ::read(inotify_.get(), buffer.data(), buffer.size()); });
    if (count < 0) return errno == EAGAIN;
    for (const char* at = buffer.data(); at < buffer.data() + count;) {
      inotify_event event{};
      std::memcpy(&event, at, sizeof event);
      const char* name = at + sizeof event;
      at = name + event.len;
      if ((event.mask & (IN_Q_OVERFLOW | IN_UNMOUNT)) != 0) return false;
      const auto watched = by_watch_.find(event.wd);
      if (watched == by_watch_.end()) continue;
      // The top was deleted, and a new one may have been given its inode number.
      if ((event.mask & IN_IGNORED) != 0 && watched->second.contains(".")) return false;
      if (event.len == 0) continue;
      Change change = (event.mask & IN_ISDIR) != 0 ? Change::folder : Change::file;
      if ((event.mask & IN_ATTRIB) != 0) {
        if (change == Change::file) continue;
        change = Change::folder_attributes;
      }
      for (const std::string& folder : watched->second) changed(join_path(folder, name), change);
    }
  }
  return false;
}

}  // namespace cordon::tree
