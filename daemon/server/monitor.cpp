#include "server/monitor.h"

#include "base/log.h"
#include "commands/cell/confinement.h"
#include "commands/running/commands.h"
#include "history/history.h"
#include "workspace/root/workspace.h"

namespace cordon::server {
namespace {

constexpr std::chrono::seconds pause_between_trials{1};
/// A trial that has taken this long counts as failed until it ends.
constexpr std::chrono::seconds longest_trial{10};

Result<> try_sandbox(tools::Engines& engines) try {
  TRY(engines.confinement.check_reach());
  TRY(workspace::follow_replacement(engines.workspace));
  // No command runs without a history that can be read.
  TRY(engines.history.totals());
  return engines.confinement.try_shell();
} catch (const std::exception& fault) {
  return fail(Code::internal_error, "{}", fault.what());
}

}  // namespace

void SessionMonitor::check_ready(std::function<void(bool)> done) {
  std::unique_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  // Only the request that starts a trial waits for it, so requests cannot pile up behind one that hangs.
  if (!trial_start_ && now >= next_trial_) {
    if (trials_.post([this, done] { done(run_trial()); })) {
      trial_start_ = now;
      return;
    }
    is_ready_ = false;
  }
  const bool is_ready = is_ready_ && now - trial_start_.value_or(now) < longest_trial;
  lock.unlock();
  done(is_ready);
}

bool SessionMonitor::run_trial() {
  const Result<> tried = try_sandbox(engines_);
  const std::scoped_lock lock(mutex_);
  trial_start_.reset();
  next_trial_ = Clock::now() + pause_between_trials;
  is_ready_ = tried.has_value();
  const std::string problem = tried ? "" : tried.error().message;
  if (std::exchange(problem_, problem) != problem)
    is_ready_ ? log::info("ready again") : log::warning("not ready: {}", problem);
  return is_ready_;
}

void SessionMonitor::read_metrics(uint64_t wrong_tokens, std::function<void(Result<std::string>)> done) {
  // Reading the history's database may have to wait for a write.
  const bool is_posted = scrapes_.post([this, wrong_tokens, done] {
    Metrics::Readings readings{.running_commands = engines_.commands.live_count(),
                               .wrong_tokens = wrong_tokens};
    if (const Result<history::Totals> totals = engines_.history.totals()) {
      readings.history_bytes = totals->used;
      readings.history_quota_bytes = engines_.settings.history_quota.value_or(history::default_quota);
    } else {
      log::warning("the metrics lack the history's size: {}", totals.error().message);
    }
    done(metrics_.text(readings));
  });
  if (!is_posted)
    done(fail(Code::workspace_busy, "Too many requests for metrics are waiting. Try again shortly"));
}

}  // namespace cordon::server
