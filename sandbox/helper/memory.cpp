#include "memory.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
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

struct Usage {
  uint64_t anonymous = 0;
  /// With the files in /tmp that it has mapped.
  uint64_t shared = 0;

  Usage operator+(const Usage& other) const { return {anonymous + other.anonymous, shared + other.shared}; }
};

/// Cheap, but it counts a page once for each process that shares it.
Usage resident_usage(pid_t process) {
  const std::string status = read_process_file(process, "status");
  return {sum_of(status, {"RssAnon", "VmSwap"}), sum_of(status, {"RssShmem"})};
}

/// Exact, where the process lets itself be read.
Usage proportional_usage(pid_t process) {
  // Between vfork and exec, a child has its parent's memory.
  const uint64_t parent = sum_of(read_process_file(process, "status"), {"PPid"});
  if (::syscall(SYS_kcmp, process, parent, KCMP_VM, 0, 0) == 0) return {};
  const std::string rollup = read_process_file(process, "smaps_rollup");
  return rollup.empty() ? resident_usage(process)
                        : Usage{sum_of(rollup, {"Pss_Anon", "SwapPss"}), sum_of(rollup, {"Pss_Shmem"})};
}

/// With those of the children that it has waited for.
uint64_t written_bytes(pid_t process) {
  return sum_of(read_process_file(process, "io"), {"wchar"});
}

template <class Sum>
Sum sum_over(const std::vector<pid_t>& processes, Sum (*measure)(pid_t)) {
  return std::transform_reduce(processes.begin(), processes.end(), Sum(), std::plus(), measure);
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
  scratch_ = scratch_bytes();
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

/// Nothing says who filled /tmp. A command is charged for its growth only as far as it wrote in the same
/// moments.
void MemoryWatch::follow_scratch(uint64_t scratch, uint64_t written) {
  if (scratch >= scratch_)
    own_scratch_ += std::min(scratch - scratch_, written - std::min(written, written_));
  if (scratch < scratch_) own_scratch_ -= std::min(own_scratch_, scratch_ - scratch);
  scratch_ = scratch;
  written_ = written;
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
  const bool is_far_from_limits = in_use < limit && spare > 0;
  const uint64_t scratch = scratch_bytes();
  const std::vector<pid_t> processes =
      is_far_from_limits && scratch == scratch_ ? std::vector<pid_t>() : tree_processes();
  if (!processes.empty()) follow_scratch(scratch, sum_over(processes, written_bytes));
  if (is_far_from_limits) {
    look_again_within(std::min(limit - in_use, spare));
    return Overrun::none;
  }

  Usage usage = sum_over(processes, resident_usage);
  uint64_t others = 0;
  uint64_t largest_other = 0;
  for (const pid_t init : in_use >= limits_.total || spare == 0 ? other_inits(tier_) : std::vector<pid_t>()) {
    const Usage other = sum_over(descendants_of(init), resident_usage);
    others += other.anonymous;
    largest_other = std::max(largest_other, other.anonymous + other.shared);
  }
  const auto own = [&] { return usage.anonymous + std::max(usage.shared, own_scratch_); };
  const auto all = [&] { return usage.anonymous + others + std::max(usage.shared, scratch); };
  const auto verdict = [&] {
    // Of what is shared, the command that has most goes. A small one is spared, so that it can clear /tmp.
    const auto is_to_blame = [&](uint64_t whole) { return own() >= std::max(largest_other, whole / 10); };
    if (own() > limits_.own) return Overrun::own_memory;
    if (all() > limits_.total && is_to_blame(limits_.total)) return Overrun::total_memory;
    return installed > 0 && spare == 0 && is_to_blame(installed) ? Overrun::machine_memory : Overrun::none;
  };
  if (verdict() != Overrun::none) usage = sum_over(processes, proportional_usage);
  look_again_within(
      std::min({limits_.own - std::min(limits_.own, own()),
                limits_.total - std::min(limits_.total, in_use < limits_.total ? in_use : all()), spare}));
  // However many processes there are, looking takes at most a tenth of one core.
  next_look_ = std::max(next_look_, began + 10 * (Clock::now() - began));
  return verdict();
}

}  // namespace cordon::sandbox
