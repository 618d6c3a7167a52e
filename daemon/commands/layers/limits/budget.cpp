#include "commands/layers/limits/budget.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include <algorithm>
#include <utility>

#include "base/io.h"
#include "base/text.h"

namespace cordon::limits {

Machine inspect_machine() {
  struct sysinfo system{};
  ::sysinfo(&system);
  rlimit processes{};
  ::getrlimit(RLIMIT_NPROC, &processes);
  uint64_t tasks = processes.rlim_cur;
  for (const char* path : {"/proc/sys/kernel/pid_max", "/proc/sys/kernel/threads-max"}) {
    const std::string text = read_file_at(AT_FDCWD, path, kib).value_or("");
    tasks = std::min(tasks, parse_integer<uint64_t>(trim(text)).value_or(tasks));
  }
  return {.memory = uint64_t{system.totalram} * system.mem_unit,
          .swap = uint64_t{system.totalswap} * system.mem_unit,
          .cores = static_cast<uint64_t>(::get_nprocs()),
          .tasks = tasks};
}

Budget choose_budget(const settings::Settings& settings, const Machine& machine) {
  // A test runner may start a JVM or a browser on each core, and each of those has some dozens of threads.
  const uint64_t ample_tasks = std::max<uint64_t>(8192, 256 * machine.cores);
  const uint64_t ample_memory = machine.memory / 10 * 9;
  return {
      .memory = settings.memory_max.value_or(ample_memory),
      // The operator's figure is all that a command gets. Swap would let it go past that.
      .swap = settings.memory_max ? 0 : machine.swap / 2,
      .tasks = settings.pids_max.value_or(std::min(ample_tasks, machine.tasks / 4 * 3)),
      .total_memory = settings.memory_total.value_or(std::max(ample_memory, settings.memory_max.value_or(0))),
      .total_swap = settings.memory_total ? 0 : machine.swap / 2};
}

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
