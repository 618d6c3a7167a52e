#include "commands/layers/limits/process_limit.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include <algorithm>
#include <utility>

#include "base/io.h"
#include "base/text.h"

namespace cordon::limits {
namespace {

/// Counting the user's own would take a walk of /proc for each command. This is at least as many.
uint64_t tasks_on_machine() {
  // "0.10 0.20 0.30 RUNNING/ALL LAST_PID"
  const std::string load = read_file_at(AT_FDCWD, "/proc/loadavg", kib).value_or("");
  const std::string_view rest = std::string_view(load).substr(load.find('/') + 1);
  return parse_integer<uint64_t>(rest.substr(0, rest.find(' '))).value_or(0);
}

std::pair<int, int> kernel_version(std::string_view release) {
  const auto numbers = split(release.substr(0, release.find_first_not_of("0123456789.")), '.');
  if (numbers.size() < 2) return {0, 0};
  return {parse_integer<int>(numbers[0]).value_or(0), parse_integer<int>(numbers[1]).value_or(0)};
}

}  // namespace

Counted what_is_counted(bool is_root, sandbox::Tier tier, std::string_view release) {
  if (is_root) return Counted::nothing;
  const bool counts_by_namespace = kernel_version(release) >= std::pair(5, 14);
  return tier == sandbox::Tier::full && counts_by_namespace ? Counted::cell : Counted::user;
}

Counted what_is_counted(sandbox::Tier tier) {
  utsname system{};
  ::uname(&system);
  return what_is_counted(::getuid() == 0, tier, &system.release[0]);
}

uint64_t process_limit(Counted counted, uint64_t tasks) {
  constexpr uint64_t helper_and_init = 2;
  // Root gets one too: the root of a rootless container is an ordinary user to the kernel.
  const uint64_t others = counted == Counted::cell ? helper_and_init : tasks_on_machine() + helper_and_init;
  rlimit inherited{};
  ::getrlimit(RLIMIT_NPROC, &inherited);
  return std::min<uint64_t>(tasks + others, inherited.rlim_cur);
}

}  // namespace cordon::limits
