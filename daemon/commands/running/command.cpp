#include "commands/running/command.h"

#include <poll.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "base/io.h"
#include "base/log.h"

namespace cordon::commands {
namespace {

/// How long the shell's exit is kept back while other processes remain. The `tee` of `> >(tee log)` ends
/// just after the shell, and its output belongs in the same result.
constexpr auto straggler_wait = std::chrono::milliseconds(100);
constexpr auto timeout_grace = std::chrono::seconds(1);
constexpr size_t examined_bytes = 8 * kib;

std::string end_of(const Spool& spool) {
  const uint64_t size = spool.extent().size;
  return spool.read(size - std::min<uint64_t>(size, examined_bytes), examined_bytes).value_or(Piece{}).bytes;
}

bool names_permission(const std::vector<Diagnostic>& diagnostics) {
  return std::ranges::any_of(diagnostics, [](const Diagnostic& one) { return one.permission.has_value(); });
}

}  // namespace

Command::Command(const Owner& owner, std::string id, const permissions::ApprovedCommand& approved,
                 const StartOptions& options, cell::Started launched, Clock::time_point started)
    : owner_(owner),
      id_(std::move(id)),
      cmd_(approved.command().cmd),
      request_(options.request),
      workdir_(approved.command().workdir),
      permissions_(approved.allowance().permissions),
      bounds_(options.bounds),
      started_(started),
      companions_(std::move(launched.companions)),
      process_(std::move(launched.process)),
      input_(owner.loop, process_->streams().terminal.get(), std::move(process_->streams().input)),
      transcript_(process_->streams(), options, owner.space,
                  [this](std::string_view bytes) { input_.answer(bytes); }),
      probe_(owner.loop, [this] { process_->request_activity(); }),
      timeout_(owner.loop),
      escalation_(owner.loop),
      drain_(owner.loop) {
  transcript_.pump(owner.loop, [this] {
    on_output();
    settle();
  });
  events_.emplace(owner.loop, process_->events_fd(), Watch::For::reading, [this] {
    on_events();
    settle();
  });
  tree_end_.emplace(owner.loop, process_->ended_fd(), Watch::For::reading, [this] { on_gone(); });
  timeout_.start(options.timeout, [this] { begin_stopping(Stopping::by_timeout, SIGTERM, timeout_grace); });
  if (!approved.command().input.empty()) input_.supply(approved.command().input);
}

Command::~Command() = default;

void Command::on_output() {
  probe_.note_output(looks_like_prompt(transcript_.before_cursor()));
}

void Command::on_events() {
  while (events_) {
    const std::optional<sandbox::Event> event = process_->next_event();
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
  if (background_ == 0) {
    for (const auto& companion : companions_) companion->on_nothing_left();
    return become_over();
  }
  if (stopping_ != Stopping::no) return;
  drain_.start(straggler_wait, [this] {
    if (stopping_ != Stopping::no) return;
    transcript_.drain();
    announce_exit();
    settle();
  });
}

void Command::on_activity(const sandbox::Activity& activity) {
  if (over_) return;
  if (exit_ && activity.processes > 0) background_ = activity.processes;
  if (transcript_.drain()) on_output();
  probe_.note_answer(input_.queued_bytes() > 0 ? sandbox::InputWait::none : activity.input_wait);
  if (input_.closed() && probe_.last_answer() != sandbox::InputWait::none) input_.repeat_end();
}

/// Init takes a moment more to go, and a result does not wait for that.
void Command::become_over() {
  if (std::exchange(over_, true)) return;
  if (!exit_) {
    exit_ = sandbox::Exited{.signal = SIGKILL};
    ended_ = Clock::now();
    cut_short_ = true;
    if (stopping_ == Stopping::no) {
      unreported_.push_back(
          {"SANDBOX_KILLED", "error", "the command's sandbox ended before the command did",
           "Something outside, such as the kernel when memory ran out, killed cordon-sandbox and "
           "with it this command. Check what it had done, and run it again."});
    }
  }
  background_ = 0;
  probe_.stop();
  timeout_.cancel();
  drain_.cancel();
  transcript_.drain();
  transcript_.finish();
  input_.release();
  owner_.on_over(id_);
  announce_exit();
}

void Command::on_gone() {
  on_events();
  become_over();
  events_.reset();
  tree_end_.reset();
  escalation_.cancel();
  process_.reset();
  dismiss_companions();
  settle();
  transcript_.release();
  std::string().swap(cmd_);
  owner_.on_gone(id_);
}

void Command::announce_exit() {
  if (!std::exchange(announced_, true)) {
    for (const auto& companion : companions_) companion->on_exit();
  }
  examine_ending();
}

void Command::collect_diagnostics() {
  for (const auto& companion : companions_) {
    for (Diagnostic& found : companion->take_diagnostics()) unreported_.push_back(std::move(found));
  }
}

void Command::dismiss_companions() {
  for (const auto& companion : companions_) companion->on_gone();
  collect_diagnostics();
  companions_.clear();
  if (!names_permission(unreported_) && !names_permission(diagnostics_)) std::string().swap(request_);
}

void Command::add_diagnostics(Report& report) {
  collect_diagnostics();
  report.diagnostics = std::exchange(unreported_, {});
  report.diagnostics.insert(report.diagnostics.end(), diagnostics_.begin(), diagnostics_.end());
  if (names_permission(report.diagnostics)) report.request = request_;
}

/// Everything that is checked when a command ends goes here, and its findings join the next report. It runs
/// when the shell has exited, and again when the last process has gone if that is later.
void Command::examine_ending() {
  const std::string output = end_of(*transcript_.spool(standard_output));
  const std::string errors = end_of(*transcript_.spool(standard_error));
  std::vector<std::string> others = owner_.live_ids(caller_name_);
  std::erase(others, id_);
  diagnostics_ = diagnose({.cmd = cmd_,
                           .failed = exit_->signal == 0 && exit_->code != 0,
                           .output = output,
                           .errors = errors,
                           .signal = exit_->signal != 0 ? exit_->signal : std::max(exit_->code - 128, 0),
                           .permissions = permissions_,
                           .workdir = workdir_,
                           .other_commands = std::move(others),
                           .bounds = bounds_});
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
  if (!over_ && signal_sent_ != SIGKILL) signal_sent_ = signal;
  if (signal == SIGKILL) return process_->kill();
  process_->signal_all(signal);
  // A stopped process acts on no other signal until it runs.
  process_->signal_all(SIGCONT);
}

void Command::kill() {
  if (process_) begin_stopping(Stopping::by_request, SIGKILL, {});
}

void Command::wait_until_gone(Clock::time_point deadline) {
  if (!process_) return;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
  pollfd ended{.fd = process_->ended_fd(), .events = POLLIN};
  if (retry_interrupted([&] { return ::poll(&ended, 1, static_cast<int>(std::max<int64_t>(left, 0))); }) !=
      1) {
    log::warning("command {} was killed, but the kernel has yet to end it", id_);
  }
  on_gone();
}

}  // namespace cordon::commands
