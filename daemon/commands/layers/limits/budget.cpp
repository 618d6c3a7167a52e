#include "commands/layers/limits/budget.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include <algorithm>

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
  return {.memory = settings.memory_max.value_or(machine.memory / 10 * 9),
          // The operator's figure is all that a command gets. Swap would let it go past that.
          .swap = settings.memory_max ? 0 : machine.swap / 2,
          .tasks = settings.pids_max.value_or(std::min(ample_tasks, machine.tasks / 4 * 3))};
}

std::string describe_size(uint64_t bytes) {
  constexpr uint64_t gib = 1024 * mib;
  if (bytes < gib) return fmt::format("{} MiB", bytes / mib);
  if (bytes % gib == 0) return fmt::format("{} GiB", bytes / gib);
  return fmt::format("{:.1f} GiB", static_cast<double>(bytes) / gib);
}

}  // namespace cordon::limits
