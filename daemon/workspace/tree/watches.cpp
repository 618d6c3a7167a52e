#include "workspace/tree/watches.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/root/network_mounts.h"

namespace cordon::tree {
namespace {

/// Only this kernel changes these. On any other, such as NFS or a folder that a virtual machine shares with
/// its host, a file can change without an event.
constexpr auto local_filesystems = std::to_array<uint32_t>({
    EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC, TMPFS_MAGIC, RAMFS_MAGIC,
    OVERLAYFS_SUPER_MAGIC, ECRYPTFS_SUPER_MAGIC, REISERFS_SUPER_MAGIC, NILFS_SUPER_MAGIC, MSDOS_SUPER_MAGIC,
    SQUASHFS_MAGIC, EROFS_SUPER_MAGIC_V1,
    0x2FC12FC1,  // ZFS
    0xCA451A4E,  // bcachefs
    0x3153464A,  // JFS
    0x2011BAB0,  // exFAT
    0x7366746E,  // ntfs3
});

/// A server's filesystem has no disk behind it, and so the major number 0.
bool may_be_on_server(int folder) {
  struct stat status{};
  if (::fstat(folder, &status) != 0) return true;
  thread_local dev_t last_local = 0;
  if (major(status.st_dev) != 0 || status.st_dev == last_local) return false;
  const auto remote = workspace::network_devices();
  if (!remote || remote->contains(status.st_dev)) return true;
  last_local = status.st_dev;
  return false;
}

size_t usual_budget() {
  const std::string text = read_file_at(AT_FDCWD, "/proc/sys/fs/inotify/max_user_watches", kib).value_or("");
  return parse_integer<size_t>(trim(text)).value_or(8192) / 8;
}

}  // namespace

bool reports_every_change(int file) {
  struct statfs filesystem{};
  return ::fstatfs(file, &filesystem) == 0 &&
         std::ranges::count(local_filesystems, static_cast<uint32_t>(filesystem.f_type)) > 0 &&
         !may_be_on_server(file);
}

std::optional<int> Watches::add(int folder, const std::string& path) {
  const std::scoped_lock lock(adding_);
  if (!limit_) limit_ = usual_budget();
  if (paths_.size() >= *limit_ || !reports_every_change(folder)) return std::nullopt;
  if (!inotify_) {
    inotify_ = Fd(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    if (wakeup_ != nullptr) wakeup_->add(inotify_.get());
  }
  // A write through a mapping makes no event. IN_CLOSE_WRITE comes once the file is unmapped and closed.
  const uint32_t events = IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_ONLYDIR |
                          (reports_writes_ ? IN_MODIFY | IN_CLOSE_WRITE : 0);
  // By descriptor, so that the folder that is watched is the one that is then read.
  const int watch =
      ::inotify_add_watch(inotify_.get(), fmt::format("/proc/self/fd/{}", folder).c_str(), events);
  if (watch < 0) return std::nullopt;
  paths_.emplace(watch, path);
  return watch;
}

void Watches::remove(int watch, const std::string& path) {
  const auto [first, last] = paths_.equal_range(watch);
  const auto known = std::find_if(first, last, [&](const auto& each) { return each.second == path; });
  if (known == last) return;
  paths_.erase(known);
  if (!paths_.contains(watch)) ::inotify_rm_watch(inotify_.get(), watch);
}

void Watches::clear() {
  inotify_.reset();
  paths_.clear();
}

bool Watches::drain(const Report& report) {
  if (!inotify_) return true;
  std::array<char, 64 * kib> buffer;
  // Bounded, since a running command can make events as fast as they are read.
  for (int round = 0; round < 256; ++round) {
    const ssize_t count =
        retry_interrupted([&] { return ::read(inotify_.get(), buffer.data(), buffer.size()); });
    if (count < 0) return errno == EAGAIN;
    if (wakeup_ != nullptr && round == 0) wakeup_->ring();
    for (const char* at = buffer.data(); at < buffer.data() + count;) {
      inotify_event event{};
      std::memcpy(&event, at, sizeof event);
      const char* name = at + sizeof event;
      at = name + event.len;
      if ((event.mask & (IN_Q_OVERFLOW | IN_UNMOUNT)) != 0) return false;
      Event kind = (event.mask & IN_ISDIR) != 0 ? Event::folder : Event::file;
      if ((event.mask & IN_ATTRIB) != 0) {
        if (kind == Event::file && !reports_writes_) continue;
        if (kind == Event::folder) kind = Event::folder_attributes;
      }
      for (auto [each, last] = paths_.equal_range(event.wd); each != last; ++each) {
        if ((event.mask & IN_IGNORED) != 0) report(each->second, Event::folder);
        if (event.len > 0) report(join_path(each->second, name), kind);
      }
    }
  }
  return false;
}

}  // namespace cordon::tree
