#include "steps.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <cstdarg>
#include <utility>

namespace cordon::patch {
namespace {

thread_local const StepHook* active_hook = nullptr;

bool step_fails(const Step& step) {
  if (active_hook == nullptr) return false;
  const StepHook* hook = std::exchange(active_hook, nullptr);
  const int number = (*hook)(step);
  active_hook = hook;
  if (number != 0) errno = number;
  return number != 0;
}

}  // namespace

void with_steps(const StepHook& hook, const std::function<void()>& body) {
  active_hook = &hook;
  body();
  active_hook = nullptr;
}

}  // namespace cordon::patch

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses): the linker sets these names.
#define WRAP(type, call, parameters, arguments, ...)                                       \
  extern "C" type __real_##call parameters;                                                \
  extern "C" type __wrap_##call parameters {                                               \
    return cordon::patch::step_fails({#call, __VA_ARGS__}) ? -1 : __real_##call arguments; \
  }

WRAP(int, open, (const char* name, int flags, mode_t mode), (name, flags, mode), name)
WRAP(int, openat, (int at, const char* name, int flags, mode_t mode), (at, name, flags, mode), name,
     (flags & O_CREAT) != 0)
WRAP(ssize_t, read, (int fd, void* to, size_t size), (fd, to, size), "")
WRAP(ssize_t, pread, (int fd, void* to, size_t size, off_t at), (fd, to, size, at), "")
WRAP(ssize_t, write, (int fd, const void* from, size_t size), (fd, from, size), "", true)
WRAP(int, fstat, (int fd, struct stat* to), (fd, to), "")
WRAP(int, fstatat, (int at, const char* name, struct stat* to, int flags), (at, name, to, flags), name)
WRAP(int, renameat2, (int a, const char* from, int b, const char* to, unsigned flags),
     (a, from, b, to, flags), to, true, flags)
WRAP(int, unlinkat, (int at, const char* name, int flags), (at, name, flags), name, true)
WRAP(int, mkdir, (const char* name, mode_t mode), (name, mode), name, true)
WRAP(int, mkdirat, (int at, const char* name, mode_t mode), (at, name, mode), name, true)
WRAP(int, fchown, (int fd, uid_t owner, gid_t group), (fd, owner, group), "")
WRAP(int, fchmod, (int fd, mode_t mode), (fd, mode), "")
WRAP(ssize_t, flistxattr, (int fd, char* to, size_t size), (fd, to, size), "")
WRAP(ssize_t, fgetxattr, (int fd, const char* name, void* to, size_t size), (fd, name, to, size), name)
WRAP(int, fsetxattr, (int fd, const char* name, const void* from, size_t size, int flags),
     (fd, name, from, size, flags), name)
WRAP(int, fremovexattr, (int fd, const char* name), (fd, name), name)

/// No test here cuts the power, so waiting for the disk thousands of times would show nothing.
extern "C" int __wrap_fsync(int /*fd*/) {
  return cordon::patch::step_fails({"fsync"}) ? -1 : 0;
}

extern "C" long __real_syscall(long number, ...);
extern "C" long __wrap_syscall(long number, ...) {
  std::array<void*, 6> a{};
  va_list list;
  va_start(list, number);
  for (void*& argument : a) argument = va_arg(list, void*);
  va_end(list);
  if (number == SYS_openat2) {
    const bool creates = (static_cast<const open_how*>(a[2])->flags & O_CREAT) != 0;
    if (cordon::patch::step_fails({"openat2", static_cast<const char*>(a[1]), creates})) return -1;
  }
  return __real_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)
