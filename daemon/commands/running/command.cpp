#include "commands/running/command.h"

#include <algorithm>
#include <csignal>
#include <iterator>
#include <utility>

#include "base/io.h"
#include "base/log.h"
#include "base/text.h"

namespace cordon::commands {
namespace {

/// How long the shell's exit is kept back while other processes remain. The `tee` of `> >(tee log)` ends
/// just after the shell, and its output belongs in the same result.
constexpr auto straggler_wait = std::chrono::milliseconds(100);
constexpr auto timeout_grace = std::chrono::seconds(1);
/// Init ends the command this much later, if the daemon is stopped and has not.
constexpr auto timeout_backstop = timeout_grace + std::chrono::milliseconds(500);
constexpr size_t examined_bytes = 8 * kib;
constexpr size_t kept_cmd_bytes = 2 * kib;
constexpr size_t glimpsed_bytes = 32 * kib;

std::string end_of(const Spool& spool) {
  const uint64_t size = spool.extent().size;
  return spool.read(size - std::min<uint64_t>(size, examined_bytes), examined_bytes).value_or(Piece{}).bytes;
}

bool names_permission(const std::vector<Diagnostic>& diagnostics) {
  return std::ranges::any_of(diagnostics, [](const Diagnostic& one) { return one.permission.has_value(); });
}

}  // namespace

Command::Command(const Owner& owner, std::string id, const permissions::ApprovedCommand& approved,
                 const StartOptions& options, std::shared_ptr<cell::StartedCommand> launched,
                 Clock::time_point started)
    : owner_(owner),
      id_(std::move(id)),
      cmd_(approved.command().cmd),
      request_(options.request),
      workdir_(approved.command().workdir),
      permissions_(approved.allowance().permissions),
      appeals_(approved.command().appeals),
      bounds_(options.bounds),
      started_(started),
      launched_(std::move(launched)),
      changes_(launched_->changes()),
      input_(owner.loop, launched_->process().streams().terminal.get(),
             std::move(launched_->process().streams().input)),
      transcript_(launched_->process().streams(), options, owner.space,
                  [this](std::string_view bytes) { input_.answer(bytes); }),
      probe_(owner.loop, [this] { launched_->process().request_activity(); }),
      timeout_(owner.loop),
      escalation_(owner.loop),
      drain_(owner.loop) {
  transcript_.pump(
      owner.loop,
      [this] {
        on_output();
        settle();
      },
      [this] { settle(); });
  events_.emplace(owner.loop, launched_->process().events_fd(), Watch::For::reading, [this] {
    on_events();
    advance();
  });
  tree_end_.emplace(owner.loop, launched_->process().ended_fd(), Watch::For::reading,
                    [this] { on_init_gone(); });
  timeout_.start(options.timeout, [this] {
    // The daemon may have been stopped while the command ended in time.
    on_events();
    if (is_running()) begin_stopping(Stopping::by_timeout, SIGTERM, timeout_grace);
    advance();
  });
  launched_->process().end_after(options.timeout + timeout_backstop);
  if (!approved.command().input.empty()) input_.supply(approved.command().input, options.keeps_input_open);
}

Command::~Command() = default;

void Command::on_output() {
  probe_.note_output(looks_like_prompt(transcript_.before_cursor()));
}

void Command::on_events() {
  while (events_) {
    const std::optional<sandbox::Event> event = launched_->process().next_event();
    if (!event) return;
    if (const auto* exit = std::get_if<sandbox::Exited>(&*event)) {
      on_exit(*exit);
    } else if (const auto* activity = std::get_if<sandbox::Activity>(&*event)) {
      on_activity(*activity);
    } else {
      events_.reset();
    }
  }
}

void Command::on_exit(const sandbox::Exited& exit) {
  exit_ = exit;
  ended_ = Clock::now();
  background_ = exit.background_processes;
  if (background_ == 0) return on_no_process_left();
  if (stopping_ != Stopping::no) return;
  drain_.start(straggler_wait, [this] {
    if (stopping_ != Stopping::no) return;
    transcript_.drain();
    exit_check_due_ = true;
    advance();
  });
}

void Command::on_activity(const sandbox::Activity& activity) {
  if (!is_running()) return;
  if (exit_ && activity.processes > 0) background_ = activity.processes;
  if (transcript_.drain()) on_output();
  probe_.note_answer(input_.queued_bytes() > 0 ? sandbox::InputWait::none : activity.input_wait);
  if (input_.closed() && probe_.last_answer() != sandbox::InputWait::none) input_.repeat_end();
}

/// Init takes a moment more to go, and a result does not wait for that.
void Command::on_no_process_left() {
  if (!is_running()) return;
  stage_ = Stage::finishing;
  if (stopping_ == Stopping::no && launched_->process().handle()->overrun() == sandbox::Overrun::time)
    stopping_ = Stopping::by_timeout;
  if (!exit_) {
    exit_ = sandbox::Exited{.signal = SIGKILL};
    ended_ = Clock::now();
    cut_short_ = true;
    const sandbox::Handle& handle = *launched_->process().handle();
    if (stopping_ == Stopping::no && !handle.was_killed() && handle.overrun() == sandbox::Overrun::none) {
      unreported_.push_back(
          {"SANDBOX_KILLED", "error", "the command's sandbox ended before the command did",
           "Something outside, such as the kernel when memory ran out, killed cordon-sandbox and "
           "with it this command. Check what it had done, and run it again."});
    }
  }
  probe_.stop();
  timeout_.cancel();
  drain_.cancel();
  transcript_.finish();
  input_.release();
}

void Command::on_init_gone() {
  on_events();
  on_no_process_left();
  events_.reset();
  tree_end_.reset();
  escalation_.cancel();
  init_gone_ = true;
  advance();
}

/// Starts the step that is due, if there is one and none is under way, and answers the calls that can be.
void Command::advance() {
  if (!on_finisher_ && stage_ == Stage::finishing) start_check(Remaining::nothing);
  if (!on_finisher_ && is_running() && std::exchange(exit_check_due_, false))
    start_check(Remaining::background_processes);
  log_failure([this] { settle(); });
  if (!on_finisher_ && stage_ == Stage::ended && init_gone_) start_release();
}

/// `step` may read the members that never change while the command is being finished. `then` runs as one of
/// the loop's tasks, and where it can on the finisher, so that the result need not wait for another thread.
void Command::run_on_finisher(std::move_only_function<Findings()> step,
                              std::move_only_function<void(Findings)> then) {
  on_finisher_ = true;
  owner_.finishers.post([this, step = std::move(step), then = std::move(then)]() mutable {
    Findings findings;
    log_failure([&] { findings = std::exchange(step, nullptr)(); });
    log_failure([&] {
      owner_.loop.dispatch([this, then = std::move(then), findings = std::move(findings)]() mutable {
        on_finisher_ = false;
        std::ranges::move(findings.of_layers, std::back_inserter(unreported_));
        then(std::move(findings));
      });
    });
  });
}

void Command::start_check(Remaining remaining) {
  auto step = [this, remaining, exit = *exit_, output = transcript_.spool(standard_output),
               errors = transcript_.spool(standard_error)] {
    return Findings{launched_->check(remaining), advise(exit, *output, *errors)};
  };
  run_on_finisher(std::move(step), [this, remaining](Findings findings) {
    advice_ = std::move(findings.advice);
    announced_ = true;
    if (remaining == Remaining::nothing) {
      stage_ = Stage::ended;
      background_ = 0;
      owner_.on_ended(id_);
      tell_observer();
    }
    advance();
  });
}

/// The step also destroys the process and closes the terminals, since it owns them.
void Command::start_release() {
  auto step = [launched = std::move(launched_), descriptors = transcript_.take_descriptors()] {
    return Findings{launched->finish(Remaining::nothing)};
  };
  run_on_finisher(std::move(step), [this](const Findings& /*findings*/) {
    stage_ = Stage::released;
    if (!names_permission(unreported_) && !names_permission(advice_)) request_.reset();
    if (cmd_.size() > kept_cmd_bytes) std::string(utf8_prefix(cmd_, kept_cmd_bytes)).append("...").swap(cmd_);
    log_failure([this] { settle(); });
    transcript_.release();
    owner_.on_released(id_);
  });
}

/// Runs on a finisher, since the evidence may lead it to look at the workspace.
Diagnostics Command::advise(const sandbox::Exited& exit, const Spool& output, const Spool& errors) const {
  std::vector<std::string> others = owner_.live_ids(caller_name_);
  std::erase(others, id_);
  return diagnose({.cmd = cmd_,
                   .failed = exit.signal == 0 && exit.code != 0,
                   .output = end_of(output),
                   .errors = end_of(errors),
                   .signal = exit.signal != 0 ? exit.signal : std::max(exit.code - 128, 0),
                   .permissions = permissions_,
                   .workdir = workdir_,
                   .other_commands = std::move(others),
                   .bounds = bounds_});
}

/// A server that a guard has stopped from reading a file goes on running, and its result must say so too.
bool Command::start_early_advice() {
  if (!is_running() || announced_ || on_finisher_) return false;
  if (transcript_.drain()) on_output();
  if (std::exchange(advised_size_, transcript_.size()) == transcript_.size()) return false;
  const auto output = transcript_.spool(standard_output);
  const auto errors = transcript_.spool(standard_error);
  if (!may_show_a_guard(end_of(*errors)) && !may_show_a_guard(end_of(*output))) return false;
  is_advising_ = true;
  // On a terminal of its own, a program's complaints are part of its output.
  const bool has_errors = errors->extent().size > 0;
  run_on_finisher(
      [this, text = has_errors ? errors : output] { return Findings{{}, advise({}, *text, *text)}; },
      [this](Findings findings) {
        is_advising_ = false;
        for (Diagnostic& one : findings.advice) {
          if (advised_codes_.insert(one.code).second) unreported_.push_back(std::move(one));
        }
        advance();
      });
  return true;
}

/// Only a result that leaves the command running looks for ports, so a quick command pays nothing. In a
/// dialogue with a prompt, only a few results a second do.
bool Command::start_port_search() {
  constexpr auto least_interval = std::chrono::milliseconds(250);
  if (!is_running() || on_finisher_ || stopping_ != Stopping::no) return false;
  const bool is_recent = ports_searched_ && Clock::now() - *ports_searched_ < least_interval;
  bool is_wanted = false;
  for (Waiter& waiter : waiters_) {
    if (waiter.has_searched_ports || is_abandoned(waiter) || !is_due(waiter)) continue;
    waiter.has_searched_ports = true;
    is_wanted |= !is_recent || waiter.matched || !waits_for_input(waiter);
  }
  if (!is_wanted) return false;
  is_advising_ = true;
  const auto found = std::make_shared<std::vector<Listening>>();
  auto step = [this, found] {
    for (const uint16_t port : launched_->process().handle()->listening_ports())
      found->push_back({port, launched_->how_to_reach(port)});
    return Findings();
  };
  run_on_finisher(std::move(step), [this, found](const Findings& /*findings*/) {
    is_advising_ = false;
    ports_searched_ = Clock::now();
    for (Listening& each : *found) {
      if (std::ranges::count(ports_, each.port) > 0) continue;
      ports_.push_back(each.port);
      unreported_ports_.push_back(std::move(each));
    }
    advance();
  });
  return true;
}

void Command::collect_changes() {
  const Changes fresh = changes_ ? changes_->take() : Changes();
  if (fresh.entries.empty()) return;
  for (Changes* sum : {&unreported_changes_, &summary_.changes}) {
    sum->outline.add(fresh.outline);
    sum->entries.insert(sum->entries.end(), fresh.entries.begin(), fresh.entries.end());
  }
}

void Command::tell_observer() {
  if (owner_.observer == nullptr) return;
  collect_changes();
  for (const Diagnostics* list : {&unreported_, &advice_}) {
    for (const Diagnostic& one : *list) summary_.diagnostic_codes.insert(one.code);
  }
  summary_.status = status(false);
  summary_.exit = *exit_;
  summary_.elapsed_ms =
      std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - started_).count();
  owner_.observer->ended(id_, std::exchange(summary_, {}));
}

Glimpse Command::glimpse() {
  Glimpse seen{.cmd = std::string(utf8_prefix(cmd_, glimpsed_bytes))};
  if (transcript_.full_screen()) {
    seen.output[standard_output] = transcript_.render_screen();
    return seen;
  }
  for (const StreamIndex stream : {standard_output, standard_error})
    seen.output[stream] = transcript_.tail(stream, glimpsed_bytes);
  return seen;
}

void Command::add_diagnostics(Report& report) {
  if (launched_ && !on_finisher_)
    std::ranges::move(launched_->take_diagnostics(), std::back_inserter(unreported_));
  // A git that ran for the command reports what the command's own check does.
  for (Diagnostic& one : std::exchange(unreported_, {})) {
    const auto is_same = [&](const Diagnostic& other) {
      return other.code == one.code && other.evidence == one.evidence;
    };
    if (std::ranges::none_of(report.diagnostics, is_same)) report.diagnostics.push_back(std::move(one));
  }
  // A program cannot tell a credential that failed from none at all.
  const bool knows_cause = std::ranges::any_of(
      report.diagnostics, [](const Diagnostic& one) { return one.code.starts_with("CREDENTIAL_"); });
  std::ranges::copy_if(advice_, std::back_inserter(report.diagnostics), [&](const Diagnostic& one) {
    return !knows_cause || one.code != "CREDENTIAL_MISSING";
  });
  if (names_permission(report.diagnostics)) report.request = request_;
  if (has_ended()) return;
  for (const Diagnostic& one : report.diagnostics) summary_.diagnostic_codes.insert(one.code);
}

void Command::begin_stopping(Stopping reason, int signal, Clock::duration grace) {
  if (stopping_ == Stopping::no) {
    stopping_ = reason;
    cut_short_ = !exit_;
  }
  send_signal(signal);
  // The timer belongs to the command, so the tree ends even if the call is cancelled.
  const Clock::time_point kill_at = Clock::now() + grace;
  if (signal == SIGKILL || (kill_at_ && *kill_at_ < kill_at)) return;
  kill_at_ = kill_at;
  escalation_.start(grace, [this] { send_signal(SIGKILL); });
}

void Command::send_signal(int signal) {
  if (is_running() && signal_sent_ != SIGKILL) signal_sent_ = signal;
  if (signal == SIGKILL) return launched_->process().kill();
  launched_->process().signal_all(signal);
  // A stopped process acts on no other signal until it runs.
  launched_->process().signal_all(SIGCONT);
}

void Command::kill() {
  if (!init_gone_) begin_stopping(Stopping::by_request, SIGKILL, {});
}

void Command::stop_for_user() {
  constexpr auto grace = std::chrono::seconds(2);
  if (!is_running()) return;
  unreported_.push_back({"STOPPED_BY_USER", "warning", "the user ended this command",
                         "Do not start it again without asking the user."});
  begin_stopping(Stopping::by_request, SIGTERM, grace);
}

void Command::stop_for_shutdown() {
  if (std::exchange(knows_of_shutdown_, true)) return;
  for (Waiter& waiter : waiters_) expire_after(waiter, shutdown_patience);
  if (!is_running()) return kill();
  unreported_.push_back(
      {"SERVER_STOPPING", "warning",
       fmt::format("Cordon is stopping, and ends this command{}", exit_ ? "'s background processes" : ""),
       "Once Cordon is back, check how far the work got before you start anything again."});
  // An interactive shell ignores SIGTERM, and would go on to the next command of its line.
  if (is_dialogue_) send_signal(SIGHUP);
  begin_stopping(Stopping::by_request, SIGTERM, shutdown_grace);
}

void Command::stop_waiting_for_processes() {
  if (init_gone_) return;
  log::warning("command {} was killed, but the kernel has yet to end it", id_);
  on_init_gone();
}

}  // namespace cordon::commands
