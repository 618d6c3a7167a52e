#include "delegate/run.h"

#include "base/log.h"
#include "base/timer.h"
#include "delegate/agent.h"

namespace cordon::delegate {

Run::Run(tools::Engines& engines, Registry& registry, audit::Log* audit, Lease lease, Task task)
    : engines_(engines),
      registry_(registry),
      audit_(audit),
      lease_(std::move(lease)),
      task_(std::move(task)) {}

void Run::halt(Ending ending) {
  {
    const std::scoped_lock lock(mutex_);
    if (!halted_) halted_ = std::move(ending);
  }
  stop_.request_stop();
}

bool Run::may_go_on(const std::string& id, int64_t max_seconds) {
  if (registry_.store().is_asked_to_cancel(id).value_or(false)) {
    halt(cancellation());
  } else if (model::Clock::now() >= deadline_.load()) {
    halt({Status::failed, "max_seconds", fmt::format("It used its {} seconds.", max_seconds)});
  }
  return !stop_.stop_requested();
}

Result<> Run::make_worktree() {
  const auto turn = TRY(registry_.worktrees().take_turn());
  const std::string path = registry_.worktrees().path_for(task_.id);
  if (!TRY(registry_.worktrees().find(path)) && !TRY(registry_.store().patches(task_.id)).empty()) {
    task_.has_worktree = false;
    return fail(Code::not_found,
                "Its worktree was deleted with its changes. Take get_diff, or cancel_task with revert.");
  }
  // Stored first, so that a crash leaves no worktree that no task names.
  task_.has_worktree = true;
  TRY(registry_.store().save(task_));
  const worktrees::MadeWorktree made =
      TRY(registry_.worktrees().create(turn, {.name = task_.id, .cancelled = stop_.get_token()}));
  for (const std::string& warning : made.warnings) log::warning("{}: {}", task_.id, warning);
  return {};
}

Result<Ending> Run::work(const Lease& lease) {
  deadline_ = model::Clock::now() + std::chrono::seconds(task_.options.max_seconds);
  task_.state = {Status::running};
  TRY(registry_.store().save(task_));
  if (task_.options.isolate) TRY(make_worktree());
  const auto context = TRY(RunContext::open(engines_, registry_, lease, task_, stop_.get_token()));
  return run_agent(*context, audit_, deadline_, stop_.get_token());
}

void Run::finish(const Lease& lease, Result<Ending> ending) {
  task_.state = ending ? std::move(*ending) : Ending{Status::failed, "fault", ending.error().message};
  if (const std::scoped_lock lock(mutex_); halted_ && task_.state.status != Status::completed)
    task_.state = *halted_;
  task_.state.detail = model::Redactor(engines_.settings.model.api_key).text(task_.state.detail);
  // Remove a worktree that got no patch. After a stop it stays, so that whoever stopped the run need not
  // wait.
  const auto patches = registry_.store().patches(task_.id);
  if (patches && patches->empty() && !stop_.stop_requested()) {
    if (const auto kept = registry_.remove_worktree(lease, task_, worktrees::Unsaved::keep); !kept)
      log::warning("{}", kept.error().message);
  }
  if (const Result<> saved = registry_.store().save(task_); !saved)
    log::error("{} will pass for interrupted: {}", task_.id, saved.error().message);
}

void Run::perform(const std::function<void(const std::stop_token&)>& wait_for_turn,
                  const std::stop_token& revoked) {
  const Lease lease = std::move(lease_);
  Result<Ending> ending = Ending{Status::cancelled};
  try {
    const std::stop_callback on_revoked(
        revoked, [this] { halt({Status::cancelled, "revoked", "Its caller's token was revoked."}); });
    Timer watcher(std::chrono::milliseconds(50), [this, id = task_.id, seconds = task_.options.max_seconds] {
      return may_go_on(id, seconds);
    });
    watcher.start();
    wait_for_turn(stop_.get_token());
    if (!stop_.stop_requested()) ending = work(lease);
  } catch (const std::exception& fault) {
    ending = fail(Code::internal_error, "It failed inside Cordon: {}", fault.what());
  }
  finish(lease, std::move(ending));
}

}  // namespace cordon::delegate
