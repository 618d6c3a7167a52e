#include "memory.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "base/io.h"
#include "base/text.h"
#include "tree.h"

namespace cordon::sandbox {
namespace {

/// Several cores that do nothing but touch new pages.
constexpr uint64_t fastest_bytes_per_ms = 16 * mib;
constexpr uint64_t shortest_interval_ms = 10;
constexpr uint64_t longest_interval_ms = 1000;

/// The sum of those lines of a file in /proc that start with one of `names`.
uint64_t sum_of(std::string_view text, std::initializer_list<std::string_view> names) {
  uint64_t sum = 0;
  for (const std::string_view line : split(text, '\n')) {
    const size_t colon = line.find(':');
    if (std::ranges::count(names, line.substr(0, colon)) == 0) continue;
    const std::string_view value = trim(line.substr(colon + 1));
    sum += parse_integer<uint64_t>(value.substr(0, value.find(' '))).value_or(0) *
           (value.ends_with("kB") ? kib : 1);
  }
  return sum;
}

std::string read_process_file(pid_t process, std::string_view name) {
  return read_file_at(AT_FDCWD, fmt::format("/proc/{}/{}", process, name), mib).value_or("");
}

/// Cheap, but it counts a page once for each process that shares it.
uint64_t resident_bytes(pid_t process) {
  return sum_of(read_process_file(process, "status"), {"RssAnon", "RssShmem", "VmSwap"});
}

/// Exact, where the process lets itself be read.
uint64_t proportional_bytes(pid_t process) {
  const std::string rollup = read_process_file(process, "smaps_rollup");
  return rollup.empty() ? resident_bytes(process) : sum_of(rollup, {"Pss_Anon", "Pss_Shmem", "SwapPss"});
}

/// With those of the children that it has waited for.
uint64_t written_bytes(pid_t process) {
  return sum_of(read_process_file(process, "io"), {"wchar"});
}

uint64_t sum_over(const std::vector<pid_t>& processes, uint64_t (*measure)(pid_t)) {
  return std::transform_reduce(processes.begin(), processes.end(), uint64_t{0}, std::plus(), measure);
}

/// In the full tier their parent is outside the PID namespace, as is the reaper's.
std::vector<pid_t> other_inits(Tier tier) {
  std::vector<pid_t> inits = tier == Tier::full ? all_processes() : children_of(::getppid());
  std::erase_if(inits, [tier](pid_t process) {
    return process == ::getpid() ||
           (tier == Tier::full && sum_of(read_process_file(process, "status"), {"PPid"}) != 0);
  });
  return inits;
}

}  // namespace

MemoryWatch::MemoryWatch(Tier tier, const MemoryLimits& limits) : tier_(tier), limits_(limits) {
  if (limits.own == 0) return;
  least_scratch_ = scratch_bytes();
  // Other commands may have used nearly all of the total.
  look_again_within(std::min<uint64_t>(limits.own, 1024 * mib));
}

uint64_t MemoryWatch::scratch_bytes() const {
  uint64_t used = 0;
  for (const char* folder : {"/tmp", "/var/tmp", "/dev/shm"}) {
    struct statfs status{};
    if (tier_ == Tier::full && ::statfs(folder, &status) == 0 && status.f_type == TMPFS_MAGIC)
      used += (status.f_blocks - status.f_bfree) * status.f_bsize;
  }
  return used;
}

void MemoryWatch::look_again_within(uint64_t headroom) {
  next_look_ =
      Clock::now() + std::chrono::milliseconds(std::clamp(headroom / fastest_bytes_per_ms,
                                                          shortest_interval_ms, longest_interval_ms));
}

Overrun MemoryWatch::look() {
  const Clock::time_point began = Clock::now();
  const std::string machine = read_file_at(AT_FDCWD, "/proc/meminfo", mib).value_or("");
  const uint64_t installed = sum_of(machine, {"MemTotal"});
  const uint64_t in_use =
      sum_of(machine, {"AnonPages", "Shmem", "SwapTotal"}) - sum_of(machine, {"SwapFree"});
  // Below this, the machine starts to thrash.
  const uint64_t reserve = std::min<uint64_t>(installed / 32, 512 * mib);
  const uint64_t spare = std::max(sum_of(machine, {"MemAvailable", "SwapFree"}), reserve) - reserve;
  const uint64_t limit = std::min(limits_.own, limits_.total);
  const uint64_t scratch = scratch_bytes();
  least_scratch_ = std::min(least_scratch_, scratch);
  if (in_use < limit && spare > 0) {
    look_again_within(std::min(limit - in_use, spare));
    return Overrun::none;
  }

  const std::vector<pid_t> processes = tree_processes();
  // Another command may have filled /tmp meanwhile.
  const uint64_t in_scratch =
      scratch == least_scratch_ ? 0 : std::min(scratch - least_scratch_, sum_over(processes, written_bytes));
  uint64_t own = sum_over(processes, resident_bytes);
  uint64_t others = 0;
  uint64_t largest_other = 0;
  for (const pid_t init : in_use >= limits_.total || spare == 0 ? other_inits(tier_) : std::vector<pid_t>()) {
    const uint64_t bytes = sum_over(descendants_of(init), resident_bytes);
    others += bytes;
    largest_other = std::max(largest_other, bytes);
  }
  const auto verdict = [&] {
    // Of what is shared, the command that has most goes. A small one is spared, so that it can clear /tmp.
    const auto is_to_blame = [&](uint64_t whole) {
      return own + in_scratch >= std::max(largest_other, whole / 10);
    };
    if (own + in_scratch > limits_.own) return Overrun::own_memory;
    if (own + others + scratch > limits_.total && is_to_blame(limits_.total)) return Overrun::total_memory;
    return installed > 0 && spare == 0 && is_to_blame(installed) ? Overrun::machine_memory : Overrun::none;
  };
  if (verdict() != Overrun::none) own = sum_over(processes, proportional_bytes);
  look_again_within(std::min(
      {limits_.own - std::min(limits_.own, own + in_scratch),
       limits_.total - std::min(limits_.total, in_use < limits_.total ? in_use : own + others + scratch),
       spare}));
  // However many processes there are, looking takes at most a tenth of one core.
  next_look_ = std::max(next_look_, began + 10 * (Clock::now() - began));
  return verdict();
}

}  // namespace cordon::sandbox
