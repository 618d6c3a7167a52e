// The half of Command that serves calls: when a waiting call returns, and what its report says.

#include <algorithm>
#include <csignal>
#include <utility>

#include "commands/running/command.h"

namespace cordon::commands {
namespace {

/// Short commands are over by then, and are never probed.
constexpr auto first_probe_after_start = std::chrono::milliseconds(15);
constexpr auto first_progress = std::chrono::seconds(1);
constexpr auto progress_interval = std::chrono::seconds(2);

int64_t whole_milliseconds(Clock::duration duration) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(duration).count();
}

}  // namespace

void Command::wait_first(Caller caller) {
  caller_name_ = caller.name;
  on_revoked_.emplace(caller.revoked, [this, &loop = owner_.loop, alive = std::weak_ptr(presence_)] {
    loop.post([this, alive] {
      if (!alive.expired()) owner_.is_closing ? stop_for_shutdown() : kill();
    });
  });
  if (appeals_) {
    appeals_->listen([this, &loop = owner_.loop, alive = std::weak_ptr(presence_)] {
      loop.post([this, alive] {
        if (!alive.expired()) settle();
      });
    });
  }
  probe_.start(first_probe_after_start);
  if (owner_.is_closing) stop_for_shutdown();
  add_waiter(std::move(caller), false);
}

void Command::write(Typing typing, Caller caller) {
  // A call comes only once its prompt is over, with or without an answer.
  if (appeals_) appeals_->end_prompts();
  // Output from before this input must not pass for the program's answer to it.
  if (is_running() && transcript_.drain()) on_output();
  if (!typing.chars.empty() || typing.close) {
    const bool line = typing.close || typing.chars.ends_with('\n') || typing.chars.ends_with('\r');
    Result<> written;
    if (!typing.chars.empty()) {
      written = has_ended() ? fail(Code::command_closed, "It has ended, so nothing was written.")
                            : input_.write(std::move(typing.chars));
    }
    if (!written)
      return caller.done(fail(written.error().code, "Command {}: {}", id_, written.error().message));
    is_dialogue_ = true;
    if (typing.close) input_.close();
    probe_.note_input(line ? Signs::Typed::line : Signs::Typed::keys);
    waiting_reported_ = false;
  }
  if (is_running()) probe_.start({});
  add_waiter(std::move(caller), false);
}

void Command::stop(const Stop& request, Caller caller) {
  if (is_running()) begin_stopping(Stopping::by_request, request.signal, request.grace);
  caller.yield =
      request.kill_wait + (request.signal == SIGKILL ? std::chrono::milliseconds() : request.grace);
  add_waiter(std::move(caller), true);
}

void Command::add_waiter(Caller caller, bool stops) {
  Waiter& waiter = waiters_.emplace_back(owner_.loop, std::move(caller));
  waiter.stops = stops;
  waiter.too_late = !is_running();
  waiter.search = transcript_.begin_search();
  expire_after(waiter, owner_.is_closing ? shutdown_patience : waiter.caller.yield);
  if (waiter.caller.progress) send_progress(waiter, first_progress);
  waiter.on_cancel.emplace(waiter.caller.cancelled,
                           [this, &loop = owner_.loop, alive = std::weak_ptr(waiter.presence)] {
                             loop.post([this, alive] {
                               if (!alive.expired()) settle();
                             });
                           });
  settle();
}

void Command::expire_after(Waiter& waiter, Clock::duration delay) {
  waiter.deadline.start(delay, [this, &waiter] {
    waiter.expired = true;
    if (is_running() && transcript_.drain()) on_output();
    settle();
  });
}

void Command::send_progress(Waiter& waiter, Clock::duration delay) {
  waiter.progress.start(delay, [this, &waiter] {
    waiter.caller.progress(fmt::format("Command {} has run for {} s and written {} bytes", id_,
                                       whole_milliseconds(Clock::now() - started_) / 1000,
                                       transcript_.size()));
    send_progress(waiter, progress_interval);
  });
}

/// Answers each call that need wait no longer. Every event ends here.
void Command::settle() {
  if (is_advising_) return;
  if (std::ranges::any_of(waiters_, [this](Waiter& waiter) { return is_due(waiter); }) &&
      (start_early_advice() || start_port_search()))
    return;
  // All are judged before any is answered, since an answer uses up the news.
  std::list<Waiter> due;
  for (auto next = waiters_.begin(); next != waiters_.end();) {
    const auto waiter = next++;
    if (is_due(*waiter)) due.splice(due.end(), waiters_, waiter);
  }
  for (Waiter& waiter : due) answer(waiter);
  if (!due.empty() && waiters_.empty()) probe_.stop();
}

/// A shutdown cancels every call too, but those answers are read.
bool Command::is_abandoned(const Waiter& waiter) const {
  return waiter.caller.cancelled.stop_requested() && !owner_.is_closing;
}

bool Command::is_due(Waiter& waiter) {
  if (is_abandoned(waiter)) return true;
  const bool matched = search(waiter);
  if (waiter.expired || (waiter.caller.can_prompt && appeals_ && appeals_->has_news())) return true;
  // Even a match waits for the checks, so that one result has both the last output and the exit.
  if (is_being_checked()) return false;
  if (stopping_ == Stopping::no && !waiter.stops && transcript_.awaits_screen(waiter.caller.wants_screen))
    return false;
  if (matched) return true;
  if (waiter.stops || stopping_ != Stopping::no) return stage_ == Stage::released || waiter.too_late;
  if (has_ended()) return true;
  if (announced_) return !exit_reported_ || (transcript_.has_news() && !waiter.caller.wait_for);
  return (transcript_.has_news() || !waiting_reported_) && waits_for_input(waiter);
}

bool Command::search(Waiter& waiter) {
  if (!waiter.caller.wait_for || waiter.matched) return waiter.matched;
  const Transcript::Found found = transcript_.search(*waiter.caller.wait_for, waiter.search);
  if (found == Transcript::Found::not_yet) waiter.more_search.start({}, [this] { settle(); });
  waiter.searching = found == Transcript::Found::not_yet;
  waiter.matched = found == Transcript::Found::yes;
  return waiter.matched;
}

bool Command::waits_for_input(const Waiter& waiter) const {
  if (exit_ || input_.closed() || probe_.last_answer() == sandbox::InputWait::none) return false;
  return probe_.waits_for_input({.full_screen = transcript_.full_screen(),
                                 .plain_stream = input_.is_plain_stream(),
                                 .expects_output = waiter.caller.wait_for.has_value()});
}

Status Command::status(bool for_stop) const {
  if (for_stop && !has_ended()) return Status::terminating;
  if (for_stop) return signal_sent_ == SIGKILL ? Status::killed : Status::terminated;
  if (!announced_) return owner_.is_closing ? Status::terminating : Status::running;
  if (!cut_short_) return Status::exited;
  return stopping_ == Stopping::by_timeout ? Status::timeout : Status::terminated;
}

void Command::answer(Waiter& waiter) {
  const Caller& caller = waiter.caller;
  const bool stopped_it = waiter.stops && !waiter.too_late;
  Report report{
      .id = id_,
      .status = waiter.stops && waiter.too_late && has_ended() ? Status::exited : status(waiter.stops),
      .signal_sent = stopped_it ? signal_sent_ : 0,
      .timed_out = stopping_ == Stopping::by_timeout,
      .waiting_for_input = waits_for_input(waiter),
      .elapsed_ms = whole_milliseconds((announced_ ? ended_ : Clock::now()) - started_)};
  report.is_last = owner_.is_closing;
  if (announced_) {
    report.exit_code = exit_->signal == 0 ? std::optional(exit_->code) : std::nullopt;
    report.signal = exit_->signal;
    report.background_processes = background_;
  }
  // Nobody reads the answer to a cancelled call, so it must use nothing up.
  if (is_abandoned(waiter)) return caller.done(std::move(report));
  if (caller.can_prompt && appeals_) report.awaited_request = appeals_->take_for_prompt();
  if (!report.awaited_request.empty()) return caller.done(std::move(report));

  if (caller.wait_for && !waiter.searching) report.matched = waiter.matched;
  if (input_.queued_bytes() > 0) {
    report.warnings.push_back(
        fmt::format("{} bytes of input are queued until the command reads them.", input_.queued_bytes()));
  }
  if (auto delivered = transcript_.deliver(caller.max_output_bytes, caller.wants_screen, report);
      !delivered) {
    return caller.done(std::unexpected(std::move(delivered.error())));
  }
  add_diagnostics(report);
  collect_changes();
  report.changes = std::exchange(unreported_changes_, {});
  if (is_running()) report.listening = std::exchange(unreported_ports_, {});
  exit_reported_ = announced_;
  waiting_reported_ = report.waiting_for_input;
  caller.done(std::move(report));
}

}  // namespace cordon::commands
