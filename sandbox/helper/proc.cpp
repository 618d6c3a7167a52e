#include "proc.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/text.h"
#include "mounts.h"
#include "sandbox/root.h"

namespace cordon::sandbox {
namespace {

/// Root owns the kernel-wide files in /proc even without capabilities. It could write the sysctls, and a
/// chmod of any entry would change it on the host too. So each of them becomes a read-only mount of its own,
/// and only the processes' folders stay writable, which debuggers need.
Result<> lock_kernel_entries(const Stage& stage, int proc) {
  // A bind mount inherits the read-only flag, so this takes one system call for each entry.
  TRY(change_mount(proc, {.attr_set = MOUNT_ATTR_RDONLY}));
  if (::fchdir(proc) != 0) return fail_errno("cannot enter /proc");
  const std::vector<std::string> names = TRY(list_names(proc));
  for (const std::string& name : names) {
    struct stat status{};
    if (::fstatat(proc, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0)
      return fail_errno("cannot inspect /proc/{}", name);
    if (S_ISLNK(status.st_mode) || parse_integer<int>(name)) continue;
    if ((status.st_mode & S_IROTH) == 0) {
      TRY(stage.hide(open_beneath(proc, name, O_PATH).get()));
    } else if (::mount(name.c_str(), name.c_str(), nullptr, MS_BIND, nullptr) != 0) {
      return fail_errno("cannot make /proc/{} read-only", name);
    }
  }
  return change_mount(proc, {.attr_clr = MOUNT_ATTR_RDONLY});
}

}  // namespace

Result<> mount_proc(const Stage& stage) {
  const Fd point = stage.open_in_root("/proc");
  if (!point) return fail_errno("cannot open the mount point of /proc");
  const Fd proc = TRY(new_filesystem("proc", {}, writable_attributes | MOUNT_ATTR_NOEXEC));
  TRY(attach(proc.get(), point.get()));
  return ::geteuid() == 0 ? lock_kernel_entries(stage, proc.get()) : Result<>();
}

}  // namespace cordon::sandbox
