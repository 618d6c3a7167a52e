#include "commands/layers/guards/layer.h"

#include <algorithm>
#include <ctime>
#include <list>
#include <mutex>
#include <ranges>
#include <set>

#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/layers/guards/guarded_paths.h"
#include "commands/layers/guards/reports.h"
#include "commands/layers/guards/sentry.h"

namespace cordon::guards {
namespace {

using commands::Diagnostics;
using policy::Permission;
using quarantine::Part;
using quarantine::Quarantine;
using Look = GuardedPaths::Look;

/// Most calls of git have ended by then, and are checked only once.
constexpr std::chrono::milliseconds quick_git{40};

/// By the clock from which files get their times.
int64_t coarse_now_ns() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return tree::nanoseconds_of(now);
}

/// A command from its preparation to its last check.
struct Running {
  Running(const workspace::Workspace& workspace, const commands::Preparation& command, uint64_t number,
          bool hides_git)
      : guards(workspace, command.allowance, number, hides_git),
        cell(command.cell),
        makes_repositories(command.makes_repositories) {}

  CommandGuards guards;
  std::set<Part> parts;
  std::shared_ptr<const sandbox::Cell> cell;
  std::shared_ptr<const std::atomic<bool>> makes_repositories;
  int64_t started_ns = coarse_now_ns();
  /// Null until it has started.
  std::shared_ptr<const sandbox::Handle> handle;
  /// The value of GuardedPaths::version() for which its guards were last made.
  uint64_t version = 0;
  bool was_stopped = false;
  Diagnostics diagnostics;
};

class GuardLayer final : public commands::Layer {
 public:
  GuardLayer(const workspace::Workspace& workspace, const settings::Settings& settings,
             tree::PathClasses& source, cell::Confinement& confinement)
      : workspace_(workspace),
        hides_git_(settings.git == settings::GitAccess::hidden),
        source_(source),
        quarantine_(workspace, confinement, source.wakeup()),
        paths_(workspace, source, hides_git_) {}

  /// It needs the other layers, since it may run git.
  void recover() override {
    const std::scoped_lock turn(turn_);
    // prepare() meets the same failure, and refuses the command with it.
    if (const Result<> finished = finish_abandoned(); !finished) log::error("{}", finished.error().message);
  }

  Result<std::unique_ptr<commands::Attachment>> prepare(commands::Preparation& command) override;

  /// Git writes nothing here, so only what is hidden matters.
  Result<> prepare_git_job(sandbox::Launch& launch) override {
    const tree::Classes classes = TRY(source_.for_reading());
    GuardPlan plan(workspace_.path());
    for (const tree::Rule& rule : classes.hidden_rules())
      plan.add({GuardPlan::Kind::hidden, rule.place.path, rule.inode});
    for (const tree::Rule& rule : classes.rules()) {
      if (hides_git_ && rule.kind == tree::Class::git_data && is_within(rule.place.path, workspace_.path()))
        plan.add({GuardPlan::Kind::hidden, rule.place.path});
    }
    TRY(plan.thin_out());
    plan.append_to(launch.guards);
    return {};
  }

  void assess(commands::Assessment& assessment) override;

  void note_started(Running& command, std::shared_ptr<const sandbox::Handle> handle);
  void check(Running& command, bool is_last);
  Diagnostics take_diagnostics(Running& command) {
    command.guards.note_result();
    const std::scoped_lock lock(reports_mutex_);
    return std::exchange(command.diagnostics, {});
  }

 private:
  Result<> finish_abandoned();
  std::set<Part> parts_for(const commands::Preparation& command) const;
  Result<> admit(const std::shared_ptr<Running>& running, commands::Preparation& command);
  Result<> look(Look how);
  Result<std::shared_ptr<const quarantine::Sight>> sight();
  bool is_used(Part part) const;
  quarantine::Watch::Occasion occasion_now() const;
  void note_guarded_hooks(quarantine::Watch::Occasion& occasion);
  bool check_part(Part part, bool command_has_ended);
  void stop_newest(Part part);
  void renew_guards();
  std::optional<std::chrono::milliseconds> react();

  const workspace::Workspace& workspace_;
  const bool hides_git_;
  tree::PathClasses& source_;

  /// Held for the whole of a check, and while a baseline is taken. A command does not wait for it where the
  /// parts that it needs are under watch already.
  std::mutex turn_;
  Quarantine quarantine_;
  std::chrono::steady_clock::time_point last_beat_;

  /// Guards what follows. It is taken after `turn_`, and never held during a check.
  std::mutex mutex_;
  std::list<std::shared_ptr<Running>> running_;
  uint64_t commands_ = 0;
  std::set<Part> open_;
  /// Their last check failed, so they stay open and nothing new is settled.
  std::set<Part> failed_;
  GuardedPaths paths_;

  /// Guards each command's diagnostics, which the thread of the terminals takes.
  std::mutex reports_mutex_;
  /// From checks that no command was there for. The next one reports them.
  Diagnostics unclaimed_;

  Sentry sentry_{source_.wakeup(), Quarantine::pulse, [this] { return react(); }};
};

class GuardedCommand final : public commands::Attachment {
 public:
  GuardedCommand(GuardLayer& layer, std::shared_ptr<Running> command)
      : layer_(layer), command_(std::move(command)) {}
  GuardedCommand(const GuardedCommand&) = delete;
  GuardedCommand& operator=(const GuardedCommand&) = delete;

  ~GuardedCommand() override {
    try {
      if (!has_left_) layer_.check(*command_, true);
    } catch (const std::exception& error) {
      // The baseline stays open, so the next start repeats the check.
      log::write(log::Level::error, error.what());
    }
  }

  void started(sandbox::Process& process) override { layer_.note_started(*command_, process.handle()); }

  /// The last check comes before the result. A later one would judge what the user or the next command has
  /// begun.
  void check(commands::Remaining remaining) override {
    has_left_ = remaining == commands::Remaining::nothing;
    layer_.check(*command_, has_left_);
  }

  Diagnostics take_diagnostics() override { return layer_.take_diagnostics(*command_); }

 private:
  GuardLayer& layer_;
  std::shared_ptr<Running> command_;
  bool has_left_ = false;
};

/// Needs `mutex_`.
Result<> GuardLayer::look(Look how) {
  std::vector<const CommandGuards*> running;
  for (const auto& command : running_) running.push_back(&command->guards);
  return paths_.look(how, commands_ + 1, running);
}

Result<std::shared_ptr<const quarantine::Sight>> GuardLayer::sight() {
  const std::scoped_lock lock(mutex_);
  TRY(look(Look::after_events));
  return paths_.places().sight();
}

/// Needs `turn_`.
Result<> GuardLayer::finish_abandoned() {
  quarantine::Findings findings;
  const Result<> finished = quarantine_.recover([this] { return sight(); }, findings);
  const std::scoped_lock lock(reports_mutex_);
  add_diagnostics(unclaimed_, findings.diagnostics);
  return finished;
}

std::set<Part> GuardLayer::parts_for(const commands::Preparation& command) const {
  const sandbox::Tier tier = command.cell->tier();
  if (tier == sandbox::Tier::off) return {};
  std::set parts{Part::unguarded};
  if (tier != sandbox::Tier::full || command.allowance.permissions.contains(Permission::git_write))
    parts.insert({Part::repository, Part::nested});
  if (!workspace_.git()) parts.insert(Part::repository);
  if (tier == sandbox::Tier::full && command.allowance.checks_out) parts.insert(Part::checked_out);
  return parts;
}

/// Needs `mutex_`.
Result<> GuardLayer::admit(const std::shared_ptr<Running>& running, commands::Preparation& command) {
  // A command that lifts guards is watched only for the places that were settled when its part was opened.
  const bool may_settle = failed_.empty() && !is_used(Part::nested) && !is_used(Part::checked_out);
  if (may_settle)
    paths_.places().settle_up_to(running_.empty() ? commands_ : running_.front()->guards.number());
  running->version = paths_.version();
  // In the other tiers this only tells the command which secrets were there before it.
  std::vector<sandbox::Guard> unused;
  const bool has_mounts = command.cell->tier() == sandbox::Tier::full;
  const auto crowded = running->guards.plan(paths_.situation(), has_mounts ? command.launch.guards : unused);
  if (has_mounts) {
    if (!crowded) return std::unexpected(crowded.error());
    if (!crowded->empty()) running->diagnostics.push_back(crowded_diagnostic(*crowded, workspace_.path()));
    if (const auto sealed = paths_.take_newly_sealed(); !sealed.empty())
      running->diagnostics.push_back(sealed_diagnostic(sealed, workspace_.path()));
  }
  running_.push_back(running);
  return {};
}

Result<std::unique_ptr<commands::Attachment>> GuardLayer::prepare(commands::Preparation& command) {
  const auto refusal = [this](const Error& cause) {
    const int number = cause.system_error;
    const Code code = number == ENOSPC || number == EDQUOT ? Code::no_space
                      : number == EROFS                    ? Code::runtime_dir_unwritable
                                                           : Code::sandbox_unavailable;
    return fail(code,
                "Nothing was run, because Cordon cannot record the state of Git's data in {} first: {}.",
                visible(workspace_.state_folder()), cause.message);
  };
  const std::set<Part> parts = parts_for(command);
  if (parts.empty()) return nullptr;
  std::unique_ptr<GuardedCommand> attachment;
  std::unique_lock turn(turn_, std::defer_lock);
  std::unique_lock lock(mutex_);
  if (!std::ranges::includes(open_, parts)) {
    lock.unlock();
    turn.lock();
    if (const Result<> finished = finish_abandoned(); !finished) return refusal(finished.error());
    lock.lock();
  }
  source_.set_commands_running(true);
  TRY(look(Look::anew));
  const auto running = std::make_shared<Running>(workspace_, command, ++commands_, hides_git_);
  running->parts = parts;
  TRY(admit(running, command));
  attachment = std::make_unique<GuardedCommand>(*this, running);
  const auto now = paths_.places().sight();
  for (const Part part : parts) {
    if (open_.contains(part)) continue;
    lock.unlock();
    if (const Result<> opened = quarantine_.open(part, *now); !opened) return refusal(opened.error());
    lock.lock();
    open_.insert(part);
  }
  const std::scoped_lock reports(reports_mutex_);
  add_diagnostics(running->diagnostics, std::exchange(unclaimed_, {}));
  return attachment;
}

void GuardLayer::note_started(Running& command, std::shared_ptr<const sandbox::Handle> handle) {
  {
    const std::scoped_lock lock(mutex_);
    command.handle = std::move(handle);
    if (command.version != paths_.version()) source_.wakeup().ring();
  }
  sentry_.start();
}

/// Needs `mutex_`.
bool GuardLayer::is_used(Part part) const {
  return std::ranges::any_of(running_, [&](const auto& command) { return command->parts.contains(part); });
}

/// Needs `mutex_`. Nothing says which command it is. If the planting goes on, the next one is stopped.
void GuardLayer::stop_newest(Part part) {
  for (const auto& command : std::views::reverse(running_)) {
    if (!command->parts.contains(part) || !command->handle || std::exchange(command->was_stopped, true))
      continue;
    const std::scoped_lock lock(reports_mutex_);
    command->diagnostics.push_back({"COMMAND_STOPPED", "error",
                                    "what Cordon holds was planted again and again",
                                    "Cordon killed this command, as the newest that could have done it. "
                                    "Leave that change to the user."});
    return command->handle->kill();
  }
}

/// Needs `mutex_`.
quarantine::Watch::Occasion GuardLayer::occasion_now() const {
  quarantine::Watch::Occasion occasion{.leave = {.for_all = !running_.empty()}, .is_awaited = false};
  for (const auto& command : running_) {
    const CommandGuards& guards = command->guards;
    if (guards.has(Permission::protected_path)) {
      occasion.leave.names.insert(guards.outputs().begin(), guards.outputs().end());
    } else {
      occasion.leave.for_all = false;
    }
    occasion.is_awaited |= guards.is_awaited();
    // A server has not made the clone that appears beside it.
    if (guards.is_awaited() || *command->makes_repositories || guards.has(Permission::git_write))
      occasion.makers_since_ns = std::min(occasion.makers_since_ns, command->started_ns);
  }
  return occasion;
}

/// Needs `mutex_`. The repository's hooks, if no command can have changed them. The same is not known of its
/// configuration, whose mount falls off each time that the user's git replaces it.
void GuardLayer::note_guarded_hooks(quarantine::Watch::Occasion& occasion) {
  const std::string hooks = workspace_.git_or_default().common_dir + "/hooks";
  const auto place = paths_.places().all().find(hooks);
  const auto has_mounts = [](const auto& command) { return command->cell->tier() == sandbox::Tier::full; };
  const bool is_guarded = place != paths_.places().all().end() && place->second.type == tree::Type::folder &&
                          paths_.places().sight()->guarded->contains(hooks) && failed_.empty() &&
                          std::ranges::all_of(running_, has_mounts);
  if (!is_guarded) return;
  occasion.users_folder = hooks;
  occasion.users_inode = place->second.inode;
}

/// Needs `turn_`.
bool GuardLayer::check_part(Part part, bool command_has_ended) {
  quarantine::Watch::Occasion occasion;
  {
    const std::scoped_lock lock(mutex_);
    if (!open_.contains(part)) return true;
    occasion = occasion_now();
    occasion.command_has_ended = command_has_ended;
    if (part == Part::repository) note_guarded_hooks(occasion);
  }
  quarantine::Findings findings;
  const bool is_clean = quarantine_.check(part, [this] { return sight(); }, occasion, findings);
  if (findings.diagnostics.empty()) return is_clean;

  const std::scoped_lock lock(mutex_);
  if (findings.must_stop && !command_has_ended) stop_newest(part);
  // Each command that could have made the change hears of it.
  const std::scoped_lock reports(reports_mutex_);
  for (const auto& command : running_) {
    if (!command->parts.contains(part) && !failed_.contains(part)) continue;
    add_diagnostics(command->diagnostics, findings.diagnostics);
  }
  return is_clean;
}

void GuardLayer::check(Running& command, bool is_last) {
  const std::scoped_lock turn(turn_);
  std::unique_lock lock(mutex_);
  std::set<Part> parts = command.parts;
  parts.insert(failed_.begin(), failed_.end());
  lock.unlock();
  quarantine_.folders().drain();
  std::set<Part> failed;
  for (const Part part : parts) {
    if (!check_part(part, true)) failed.insert(part);
  }

  lock.lock();
  failed_ = std::move(failed);
  if (is_last) {
    running_.remove_if([&](const auto& each) { return each.get() == &command; });
    command.handle.reset();
    if (running_.empty()) source_.set_commands_running(false);
    for (const Part part : parts) {
      if (!is_used(part) && !failed_.contains(part) && open_.erase(part) > 0) quarantine_.close(part);
    }
  }
  lock.unlock();
  // What git has checked out must be guarded again before the command that called it goes on.
  renew_guards();
}

/// Needs `turn_`.
void GuardLayer::renew_guards() {
  struct Renewal {
    std::shared_ptr<Running> command;
    std::shared_ptr<const sandbox::Handle> handle;
    std::vector<sandbox::Guard> guards;
  };
  std::vector<Renewal> renewals;
  {
    const std::scoped_lock lock(mutex_);
    if (running_.empty() || !look(Look::after_events)) return;
    for (const auto& command : running_) {
      const bool is_due = command->version != paths_.version() ||
                          (command->guards.has_spared_secret() && !command->guards.is_awaited());
      if (!is_due || !command->handle || command->cell->tier() != sandbox::Tier::full) continue;
      command->version = paths_.version();
      renewals.push_back({command, command->handle, command->guards.renewed(paths_.situation())});
    }
    // These make no event in the tree, since it follows no writes.
    const bool has_password =
        std::ranges::any_of(running_, [](const auto& command) { return command->guards.hides_password(); });
    for (const auto& [path, stamp] : paths_.deciding_files()) {
      if (has_password || !path.ends_with("/config")) quarantine_.folders().wake_on_file(path);
    }
  }
  for (const auto& [command, handle, guards] : renewals) {
    const Result<> renewed = command->cell->guard(*handle, guards);
    if (renewed) continue;
    const std::scoped_lock lock(mutex_, reports_mutex_);
    if (renewed.error().system_error == sandbox::guarded_file_moved) {
      paths_.forget();
      source_.wakeup().ring();
    } else if (!std::exchange(command->was_stopped, true)) {
      command->diagnostics.push_back(
          {"COMMAND_STOPPED", "error", renewed.error().message,
           "Cordon killed this command, since it could not keep a file guarded. Run it again."});
      handle->kill();
    }
  }
}

std::optional<std::chrono::milliseconds> GuardLayer::react() {
  const std::scoped_lock turn(turn_);
  std::set<Part> parts;
  std::chrono::milliseconds wait = Quarantine::pulse;
  {
    const std::scoped_lock lock(mutex_);
    if (running_.empty()) return std::nullopt;
    for (const auto& command : running_) {
      const bool is_quick_git = command->parts.size() > 1 && command->guards.age() < quick_git;
      if (is_quick_git) wait = quick_git;
      if (!is_quick_git) parts.insert(command->parts.begin(), command->parts.end());
    }
  }
  quarantine_.folders().drain();
  renew_guards();
  parts.insert(Part::unguarded);
  for (const Part part : parts) check_part(part, false);
  if (const auto now = std::chrono::steady_clock::now(); now - last_beat_ >= Quarantine::pulse) {
    last_beat_ = now;
    quarantine_.beat();
  }
  return wait;
}

void GuardLayer::assess(commands::Assessment& assessment) {
  if (assessment.tier == sandbox::Tier::off) {
    assessment.not_enforced.emplace_back("Changes to Git's configuration and hooks are not held.");
  } else {
    assessment.layers.emplace_back("git_quarantine");
  }
  if (assessment.tier != sandbox::Tier::full) {
    assessment.not_enforced.emplace_back(
        "Commands can read secret files, and write protected files and nested repositories.");
    if (hides_git_)
      assessment.not_enforced.emplace_back("Commands can read Git's data despite --git hidden.");
    return;
  }
  assessment.layers.emplace_back("path_classes");
  const std::scoped_lock lock(mutex_);
  std::vector<sandbox::Guard> trial;
  const Result<> looked = look(Look::anew);
  const auto crowded =
      looked ? CommandGuards(workspace_, {}, commands_ + 1, hides_git_).plan(paths_.situation(), trial)
             : std::unexpected(looked.error());
  if (!crowded) assessment.problems.push_back(crowded.error().message);
  if (!crowded || crowded->empty()) return;
  const commands::Diagnostic diagnostic = crowded_diagnostic(*crowded, workspace_.path());
  assessment.problems.push_back(diagnostic.evidence + ". " + diagnostic.suggested_fix);
}

}  // namespace

std::unique_ptr<commands::Layer> make_layer(const workspace::Workspace& workspace,
                                            const settings::Settings& settings, tree::PathClasses& classes,
                                            cell::Confinement& confinement) {
  return std::make_unique<GuardLayer>(workspace, settings, classes, confinement);
}

}  // namespace cordon::guards
