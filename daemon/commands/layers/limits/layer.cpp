#include "commands/layers/limits/layer.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "commands/layer.h"
#include "commands/layers/limits/budget.h"
#include "commands/layers/limits/subtree.h"

namespace cordon::limits {
namespace {

using commands::Diagnostic;

Diagnostic at_own_limit(const Budget& budget, std::string_view killed) {
  return {
      .code = "MEMORY_LIMIT",
      .severity = "error",
      .evidence = fmt::format("At the memory limit of {}, {}.", describe_size(budget.memory), killed),
      .suggested_fix =
          "Run fewer jobs at once, or ask the user to raise Cordon's --memory-max. Files in /tmp count too."};
}

Diagnostic at_shared_limit(std::string_view limit, std::string_view killed) {
  return {.code = "MEMORY_LIMIT",
          .severity = "error",
          .evidence = fmt::format("{}, so {}.", limit, killed),
          .suggested_fix = "Run fewer jobs and commands at once, and delete large files in /tmp."};
}

Diagnostic at_total_limit(const Budget& budget, std::string_view killed) {
  return at_shared_limit(fmt::format("All commands together reached the {} of --memory-total",
                                     describe_size(budget.total_memory)),
                         killed);
}

/// Reports why init ended a command that has no memory cgroup.
class WatchedMemory final : public commands::Attachment {
 public:
  explicit WatchedMemory(const Budget& budget) : budget_(budget) {}

  void started(sandbox::Process& process) override { command_ = process.handle(); }
  std::vector<Diagnostic> take_diagnostics() override {
    using enum sandbox::Overrun;
    const sandbox::Overrun overrun = command_ ? command_->overrun() : none;
    if (overrun == none || overrun == time) return {};
    command_.reset();
    constexpr std::string_view killed = "Cordon killed the command";
    if (overrun == machine_memory)
      return {at_shared_limit("The machine was about to run out of memory", killed)};
    return {overrun == own_memory ? at_own_limit(budget_, killed) : at_total_limit(budget_, killed)};
  }

 private:
  Budget budget_;
  std::shared_ptr<const sandbox::Handle> command_;
};

/// Owns one command's cgroup, and reports what the kernel did there.
class CommandCgroup final : public commands::Attachment {
 public:
  CommandCgroup(std::shared_ptr<Subtree> subtree, Cgroup cgroup, const Budget& budget);
  CommandCgroup(const CommandCgroup&) = delete;
  CommandCgroup& operator=(const CommandCgroup&) = delete;
  ~CommandCgroup() override;

  /// For LaunchDescriptors::cgroup. It stays open until the command's shell exits.
  Result<int> open_procs_file();

  void started(sandbox::Process& process) override { watched_.started(process); }
  void check(commands::Remaining /*remaining*/) override { procs_file_.reset(); }
  void release() override;
  std::vector<commands::Diagnostic> take_diagnostics() override;

 private:
  void read_events();

  std::shared_ptr<Subtree> subtree_;
  /// Nothing once it is removed.
  std::optional<Cgroup> cgroup_;
  Budget budget_;
  uint64_t times_at_total_;
  /// For a cgroup without the memory controller.
  WatchedMemory watched_{budget_};
  Fd procs_file_;
  uint64_t kills_seen_ = 0;
  uint64_t refusals_seen_ = 0;
  std::vector<commands::Diagnostic> diagnostics_;
};

Diagnostic memory_diagnostic(const Cgroup& cgroup, const Budget& budget, uint64_t kills, bool was_at_total) {
  const std::string killed = fmt::format("the kernel killed {} of the command's processes", kills);
  // "oom_kill" counts every kill, and "oom" only the times that this cgroup's own limit was reached.
  if (cgroup.count("memory.events", "oom") == 0) {
    if (was_at_total) return at_total_limit(budget, killed);
    return {.code = "OUT_OF_MEMORY",
            .severity = "error",
            .evidence = "The machine, or the cgroup around Cordon, ran out of memory, and " + killed + ".",
            .suggested_fix = "Run fewer jobs and commands at once."};
  }
  return at_own_limit(budget, killed);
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

CommandCgroup::CommandCgroup(std::shared_ptr<Subtree> subtree, Cgroup cgroup, const Budget& budget)
    : subtree_(std::move(subtree)),
      cgroup_(std::move(cgroup)),
      budget_(budget),
      times_at_total_(subtree_->times_at_total()) {}

CommandCgroup::~CommandCgroup() {
  if (cgroup_) subtree_->remove_command(std::move(*cgroup_));
}

Result<int> CommandCgroup::open_procs_file() {
  if (cgroup_) procs_file_ = TRY(cgroup_->open_for_writing("cgroup.procs"));
  return procs_file_.get();
}

void CommandCgroup::release() {
  read_events();
  if (cgroup_) subtree_->remove_command(std::move(*cgroup_));
  cgroup_.reset();
}

std::vector<Diagnostic> CommandCgroup::take_diagnostics() {
  read_events();
  std::ranges::move(watched_.take_diagnostics(), std::back_inserter(diagnostics_));
  return std::exchange(diagnostics_, {});
}

void CommandCgroup::read_events() {
  if (!cgroup_) return;
  if (const uint64_t kills = cgroup_->count("memory.events", "oom_kill"); kills > kills_seen_) {
    diagnostics_.push_back(memory_diagnostic(*cgroup_, budget_, kills - kills_seen_,
                                             subtree_->times_at_total() > times_at_total_));
    kills_seen_ = kills;
  }
  if (const uint64_t refusals = cgroup_->count("pids.events", "max"); refusals > refusals_seen_) {
    diagnostics_.push_back(process_diagnostic(*cgroup_, budget_, refusals - refusals_seen_));
    refusals_seen_ = refusals;
  }
}

constexpr int32_t fallback_niceness = 5;
constexpr std::string_view delegation_remedy =
    "Start Cordon in a cgroup of its own, as with `systemd-run --user --scope -p Delegate=yes cordon ...`.";

class Limits final : public commands::Layer {
 public:
  explicit Limits(const settings::Settings& settings) {
    if (auto claimed = Subtree::claim()) {
      subtree_ = std::move(*claimed);
      controllers_ = subtree_->controllers();
    } else {
      no_subtree_ = std::move(claimed.error().message);
    }
    // A command must meet its own limit before one that it shares with the daemon.
    budget_ = choose_budget(settings, own_share_of(inspect_machine()));
    if (settings.pids_max && !controllers_.pids && ::getuid() == 0)
      warn("--pids-max is not enforced", "root ignores RLIMIT_NPROC, and " + why_no("pids"));
    if (settings.memory_max && swap_escapes())
      log::warning("--memory-max does not cover swap: the kernel was started without swap accounting.");
  }

  Result<> limit_all_commands() const {
    return subtree_ ? subtree_->limit_all_commands(budget_) : Result<>();
  }

  Result<std::unique_ptr<commands::Attachment>> prepare(commands::Preparation& command) override {
    if (!controllers_.pids)
      command.launch.max_processes = process_limit(what_is_counted(command.cell->tier()), budget_.tasks);
    if (!controllers_.cpu) command.launch.niceness = fallback_niceness;
    if (!controllers_.memory)
      command.launch.memory = {budget_.memory + budget_.swap, budget_.total_memory + budget_.total_swap};
    if (!subtree_) return std::make_unique<WatchedMemory>(budget_);

    auto cgroup = subtree_->add_command(budget_);
    if (!cgroup) {
      return fail(Code::sandbox_unavailable, "The command was not run, because its limits cannot be set: {}",
                  cgroup.error().message);
    }
    auto attachment = std::make_unique<CommandCgroup>(subtree_, std::move(*cgroup), budget_);
    command.descriptors.cgroup = TRY(attachment->open_procs_file());
    return attachment;
  }

  void add_path_rules(std::vector<sandbox::PathRule>& path_rules) const override {
    if (subtree_) path_rules.push_back({sandbox::PathRule::Access::write, subtree_->top().path()});
  }

  void assess(commands::Assessment& assessment) override {
    if (!assessment.tier) return;
    assess_memory(assessment);
    assess_processes(assessment, what_is_counted(*assessment.tier));
    assessment.layers.emplace_back(controllers_.cpu ? "cgroup_cpu" : "nice");
    if (!controllers_.cpu) {
      assessment.not_enforced.push_back(fmt::format(
          "CPU weight: there is no cpu controller, so commands only run at nice +{}.", fallback_niceness));
    }
    if (subtree_ && assessment.tier == sandbox::Tier::off)
      assessment.not_enforced.emplace_back("Resource limits: an unconfined command can leave its cgroup.");
  }

 private:
  static void warn(std::string_view what, std::string_view why) {
    log::warning("{}: {}. {}", what, why, delegation_remedy);
  }

  std::string why_no(std::string_view controller) const {
    return subtree_ ? fmt::format("the daemon's cgroup has no {} controller", controller) : no_subtree_;
  }

  bool swap_escapes() const {
    return controllers_.memory && !subtree_->limits_swap() && inspect_machine().swap > 0;
  }

  void assess_memory(commands::Assessment& assessment) const {
    if (controllers_.memory) {
      assessment.layers.emplace_back("cgroup_memory");
    } else {
      assessment.layers.emplace_back("memory_watch");
      assessment.not_enforced.push_back(fmt::format(
          "Exact memory limit: {}, so Cordon watches memory instead, and a command can overshoot briefly. {}",
          why_no("memory"), delegation_remedy));
    }
    if (swap_escapes())
      assessment.not_enforced.emplace_back("Swap limit: the kernel was started without swap accounting.");
  }

  void assess_processes(commands::Assessment& assessment, Counted counted) const {
    if (controllers_.pids) {
      assessment.layers.emplace_back("cgroup_pids");
    } else if (counted == Counted::nothing) {
      assessment.not_enforced.push_back(
          fmt::format("Process limit: root ignores RLIMIT_NPROC, and {}.", why_no("pids")));
    } else {
      assessment.layers.emplace_back("rlimit_nproc");
      assessment.not_enforced.push_back(
          fmt::format("Process limit for each command: RLIMIT_NPROC allows {} processes and threads {}, and "
                      "a refused fork is not reported.",
                      budget_.tasks,
                      counted == Counted::cell
                          ? "for all commands together"
                          : "more for the whole user than the machine had when the command started"));
    }
  }

  Budget budget_;
  /// Null where `no_subtree_` says why.
  std::shared_ptr<Subtree> subtree_;
  std::string no_subtree_;
  Controllers controllers_;
};

}  // namespace

Result<std::unique_ptr<commands::Layer>> make_layer(const settings::Settings& settings) {
  auto limits = std::make_unique<Limits>(settings);
  TRY(limits->limit_all_commands());
  return limits;
}

}  // namespace cordon::limits
