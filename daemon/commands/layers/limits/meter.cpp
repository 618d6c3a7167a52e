#include "commands/layers/limits/meter.h"

#include <utility>

namespace cordon::limits {
namespace {

using commands::Diagnostic;

Diagnostic memory_diagnostic(const Cgroup& cgroup, const Budget& budget, uint64_t kills) {
  const std::string killed = fmt::format("the kernel killed {} of the command's processes", kills);
  // "oom_kill" counts every kill, and "oom" only the times that this cgroup's own limit was reached.
  if (cgroup.count("memory.events", "oom") == 0) {
    return {.code = "OUT_OF_MEMORY",
            .severity = "error",
            .evidence = "The machine, or the cgroup around Cordon, ran out of memory, and " + killed + ".",
            .suggested_fix = "Run fewer jobs and commands at once."};
  }
  return {.code = "MEMORY_LIMIT",
          .severity = "error",
          .evidence = fmt::format("At the memory limit of {}, {}.", describe_size(budget.memory), killed),
          .suggested_fix = "Run fewer jobs at once, or ask the user to raise Cordon's --memory-max."};
}

Diagnostic process_diagnostic(const Cgroup& cgroup, const Budget& budget, uint64_t refusals) {
  // Older kernels count a refusal where the fork was, whichever cgroup's limit caused it.
  const bool is_outer = cgroup.number("pids.peak").value_or(budget.tasks) < budget.tasks;
  const std::string limit = is_outer ? "the process limit of the cgroup around Cordon"
                                     : fmt::format("the limit of {} processes and threads", budget.tasks);
  return {
      .code = "PROCESS_LIMIT",
      .severity = "error",
      .evidence = fmt::format("At {}, the kernel refused to start {} more.", limit, refusals),
      .suggested_fix = fmt::format("Run fewer jobs at once, or ask the user to raise {}.",
                                   is_outer ? "that limit (TasksMax= in systemd)" : "Cordon's --pids-max")};
}

}  // namespace

Meter::Meter(std::shared_ptr<Subtree> subtree, Cgroup cgroup, const Budget& budget)
    : subtree_(std::move(subtree)), cgroup_(std::move(cgroup)), budget_(budget) {}

Meter::~Meter() {
  if (cgroup_) subtree_->remove_command(std::move(*cgroup_));
}

Result<int> Meter::open_entrance() {
  if (cgroup_) entrance_ = TRY(cgroup_->open_for_writing("cgroup.procs"));
  return entrance_.get();
}

void Meter::release() {
  look();
  if (cgroup_) subtree_->remove_command(std::move(*cgroup_));
  cgroup_.reset();
}

std::vector<Diagnostic> Meter::take_diagnostics() {
  look();
  return std::exchange(diagnostics_, {});
}

void Meter::look() {
  if (!cgroup_) return;
  if (const uint64_t kills = cgroup_->count("memory.events", "oom_kill"); kills > kills_seen_) {
    diagnostics_.push_back(memory_diagnostic(*cgroup_, budget_, kills - kills_seen_));
    kills_seen_ = kills;
  }
  if (const uint64_t refusals = cgroup_->count("pids.events", "max"); refusals > refusals_seen_) {
    diagnostics_.push_back(process_diagnostic(*cgroup_, budget_, refusals - refusals_seen_));
    refusals_seen_ = refusals;
  }
}

}  // namespace cordon::limits
