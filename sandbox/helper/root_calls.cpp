#include "root_calls.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <cstring>
#include <expected>
#include <string>

#include "base/text.h"
#include "mounts.h"
#include "tree.h"

namespace cordon::sandbox {
namespace {

/// A value, or the errno that the caller gets.
template <class T = void>
using Outcome = std::expected<T, int>;

std::string own_link(const Fd& fd) {
  return fmt::format("/proc/self/fd/{}", fd.get());
}

/// One call, whose thread waits for the answer.
class Call {
 public:
  Call(const RootCalls& calls, const seccomp_notif& notice)
      : calls_(calls), notice_(notice), task_(static_cast<pid_t>(notice.pid)) {}

  void answer() const {
    const Outcome<> outcome = carry_out();
    // Handing over a descriptor has answered the call already.
    if (outcome && notice_.data.nr == SYS_openat2) return;
    seccomp_notif_resp response{.id = notice_.id, .error = outcome ? 0 : -outcome.error()};
    // This fails only if the caller has been killed.
    ::ioctl(calls_.listener.get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
  }

 private:
  uint64_t argument(size_t index) const { return notice_.data.args[index]; }
  int int_argument(size_t index) const { return static_cast<int>(argument(index)); }

  Outcome<> carry_out() const {
    switch (notice_.data.nr) {
      case SYS_openat2:
        return open_for_caller();
      case SYS_fchmod:
        return change_mode(descriptor(int_argument(0)), argument(1));
#ifdef SYS_chmod
      case SYS_chmod:
        return change_mode(find(AT_FDCWD, argument(0), 0), argument(1));
#endif
      case SYS_fchmodat:
        return change_mode(find(int_argument(0), argument(1), 0), argument(2));
      default:
        // fchmodat2, the only other call that the filter hands over.
        return change_mode(find(int_argument(0), argument(1), int_argument(3)), argument(2));
    }
  }

  /// Up to `size` bytes, as far as they are mapped.
  Outcome<std::string> read_memory(uint64_t address, size_t size) const {
    std::string bytes(size, '\0');
    const iovec local{bytes.data(), size};
    const iovec remote{std::bit_cast<void*>(address), size};
    const ssize_t count = ::process_vm_readv(task_, &local, 1, &remote, 1, 0);
    if (count < 0) return std::unexpected(errno == EFAULT ? EFAULT : ENOSYS);
    bytes.resize(count);
    return bytes;
  }

  Outcome<std::string> read_path(uint64_t address) const {
    std::string path = TRY(read_memory(address, PATH_MAX));
    const size_t end = path.find('\0');
    if (end == std::string::npos) return std::unexpected(path.size() == PATH_MAX ? ENAMETOOLONG : EFAULT);
    path.resize(end);
    return path;
  }

  /// What the caller has open as `fd`, which may be AT_FDCWD.
  Outcome<Fd> descriptor(int fd) const {
    const std::string link =
        fd == AT_FDCWD ? fmt::format("/proc/{}/cwd", task_) : fmt::format("/proc/{}/fd/{}", task_, fd);
    Fd opened(::open(link.c_str(), O_PATH | O_CLOEXEC));
    if (!opened) return std::unexpected(errno == ENOENT ? EBADF : ENOSYS);
    return opened;
  }

  Outcome<Fd> open_at(int folder, const std::string& path, open_how how) const {
    const bool ignores_folder = path.starts_with('/') && (how.resolve & RESOLVE_IN_ROOT) == 0;
    const Fd start = TRY(descriptor(ignores_folder ? AT_FDCWD : folder));
    // All that was read is the caller's only if its pid has not passed to another process.
    uint64_t id = notice_.id;
    if (::ioctl(calls_.listener.get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &id) != 0) return std::unexpected(ESRCH);
    // Here /proc/self is init, whose descriptors the command must not reach.
    how.resolve |= RESOLVE_NO_MAGICLINKS;
    how.flags |= O_CLOEXEC;
    Fd opened(static_cast<int>(
        ::syscall(SYS_openat2, start.get(), path.c_str(), &how, sizeof how, 0, calls_.pass)));
    if (!opened) return std::unexpected(errno);
    return opened;
  }

  Outcome<Fd> find(int folder, uint64_t path_address, int at_flags) const {
    if ((at_flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)) != 0) return std::unexpected(EINVAL);
    const std::string path = TRY(read_path(path_address));
    if (path.empty() && (at_flags & AT_EMPTY_PATH) != 0) return descriptor(folder);
    const bool follows = (at_flags & AT_SYMLINK_NOFOLLOW) == 0;
    // This is how the C library changes a mode without following a symlink.
    constexpr std::string_view by_descriptor = "/proc/self/fd/";
    if (follows && path.starts_with(by_descriptor)) {
      if (const auto fd = parse_integer<int>(path.substr(by_descriptor.size()))) return descriptor(*fd);
    }
    return open_at(folder, path, {.flags = static_cast<uint64_t>(O_PATH | (follows ? 0 : O_NOFOLLOW))});
  }

  Outcome<> change_mode(const Outcome<Fd>& target, uint64_t mode) const {
    if (!target) return std::unexpected(target.error() == ENOSYS ? EPERM : target.error());
    if (!is_folder(target->get())) return std::unexpected(EPERM);
    if (::syscall(SYS_fchmodat, AT_FDCWD, own_link(*target).c_str(), mode, 0, 0, calls_.pass) != 0)
      return std::unexpected(errno);
    return {};
  }

  Outcome<open_how> read_how() const {
    constexpr size_t max_size = 4096;
    const uint64_t size = argument(3);
    open_how how{};
    if (size < sizeof how) return std::unexpected(EINVAL);
    if (size > max_size) return std::unexpected(E2BIG);
    const std::string bytes = TRY(read_memory(argument(2), size));
    if (bytes.size() != size) return std::unexpected(EFAULT);
    if (bytes.find_first_not_of('\0', sizeof how) != std::string::npos) return std::unexpected(E2BIG);
    std::memcpy(&how, bytes.data(), sizeof how);
    return how;
  }

  Outcome<> take_callers_umask() const {
    constexpr std::string_view label = "\nUmask:\t";
    const std::string status = read_task_file(task_, "status");
    const size_t at = status.find(label);
    const auto mask = at == std::string::npos ? std::nullopt
                                              : parse_integer<mode_t>(status.substr(at + label.size(), 4), 8);
    if (!mask) return std::unexpected(ENOSYS);
    ::umask(*mask);
    return {};
  }

  /// Opens the file without ever waiting, since init has other work.
  Outcome<Fd> open_as_asked(const open_how& asked) const {
    const bool only_path = (asked.flags & O_PATH) != 0;
    const bool may_wait = !only_path && (asked.flags & O_NONBLOCK) == 0;
    const std::string path = TRY(read_path(argument(1)));
    open_how how = asked;
    if (!only_path) how.flags |= O_NONBLOCK | O_NOCTTY;
    Outcome<Fd> file = open_at(int_argument(0), path, how);
    if (!file) {
      const bool allows_links = (asked.resolve & (RESOLVE_NO_MAGICLINKS | RESOLVE_NO_SYMLINKS)) == 0 &&
                                (asked.flags & O_NOFOLLOW) == 0;
      const bool only_for_init =
          (file.error() == ELOOP && allows_links) || (file.error() == ENXIO && may_wait);
      return std::unexpected(only_for_init ? ENOSYS : file.error());
    }

    struct stat status{};
    struct statfs filesystem{};
    if (::fstat(file->get(), &status) != 0 || ::fstatfs(file->get(), &filesystem) != 0 ||
        filesystem.f_type == PROC_SUPER_MAGIC || (may_wait && S_ISFIFO(status.st_mode))) {
      return std::unexpected(ENOSYS);
    }
    if (may_wait && ::fcntl(file->get(), F_SETFL, static_cast<int>(asked.flags)) != 0)
      return std::unexpected(errno);
    if (!only_path) return file;
    // The kernel hands over no O_PATH descriptor. One that is open for reading can do all that it could.
    Fd readable;
    if (S_ISDIR(status.st_mode) || S_ISREG(status.st_mode))
      readable.reset(::open(own_link(*file).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (!readable) return std::unexpected(ENOSYS);
    return readable;
  }

  Outcome<> open_for_caller() const {
    const open_how how = TRY(read_how());
    if ((how.mode & (S_ISUID | S_ISGID)) != 0) return std::unexpected(EPERM);
    if (how.mode != 0) TRY(take_callers_umask());
    const Fd file = TRY(open_as_asked(how));
    seccomp_notif_addfd gift{.id = notice_.id,
                             .flags = SECCOMP_ADDFD_FLAG_SEND,
                             .srcfd = static_cast<uint32_t>(file.get()),
                             .newfd_flags = static_cast<uint32_t>(how.flags & O_CLOEXEC)};
    if (::ioctl(calls_.listener.get(), SECCOMP_IOCTL_NOTIF_ADDFD, &gift) < 0) return std::unexpected(errno);
    return {};
  }

  const RootCalls& calls_;
  const seccomp_notif& notice_;
  pid_t task_;
};

}  // namespace

void answer_root_call(const RootCalls& calls) {
  seccomp_notif notice{};
  // This fails if a signal has ended the call meanwhile.
  if (::ioctl(calls.listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &notice) == 0) Call(calls, notice).answer();
}

}  // namespace cordon::sandbox
