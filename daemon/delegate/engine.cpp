#include "delegate/engine.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "delegate/agent.h"
#include "delegate/allowed_paths.h"
#include "permissions/gate.h"

namespace cordon::delegate {
namespace {

constexpr size_t max_instruction_bytes = 256 * kib;
constexpr size_t max_verify_command_bytes = 16 * kib;
/// A task is kept as long as the history keeps its patches, which its diff is made from.
constexpr int64_t kept_task_seconds = int64_t{30} * 86'400;

/// Gives the instruction without the API key, so that it can be stored.
Result<std::string> check_request(const settings::ModelSettings& model, const std::string& instruction) {
  if (model.api_base.empty() || model.name.empty()) {
    return fail(
        Code::model_not_configured,
        "No {} is set up, so no task can run. Ask the user to start Cordon with CORDON_MODEL_API_BASE (an "
        "OpenAI-compatible URL such as http://127.0.0.1:8080/v1), CORDON_MODEL and, if the endpoint needs "
        "one, CORDON_MODEL_API_KEY.",
        model.api_base.empty() ? "endpoint" : "model");
  }
  if (trim(instruction).empty() || instruction.size() > max_instruction_bytes)
    return fail(Code::invalid_argument, "`instruction` takes 1 to {} bytes of text.", max_instruction_bytes);
  return model::Redactor(model.api_key).text(instruction);
}

/// Refuses a command that would need a grant, so that no tokens are spent on a task that cannot complete.
Result<> check_verify_command(const permissions::Gate& gate, const std::string& cmd) {
  using Source = permissions::Explanation::Source;
  if (cmd.size() > max_verify_command_bytes || cmd.contains('\0'))
    return fail(Code::invalid_argument, "`verify_command` takes up to {} bytes, and no NUL.",
                max_verify_command_bytes);
  const permissions::Explanation explanation = TRY(gate.explain({.cmd = cmd, .task_checkout = "."}));
  for (const auto& [need, source] : explanation.items) {
    if (source != Source::missing && source != Source::impossible) continue;
    return fail(
        Code::permission_denied,
        "No task was started. `verify_command` needs {} ({}), and a task cannot ask for permissions. Choose "
        "another command{}.",
        policy::name_of(need.permission), need.reason,
        source == Source::missing ? ", or get a grant for the session first" : "");
  }
  return {};
}

Result<> check_options(const tools::Engines& engines, const TaskOptions& options) {
  const boost::json::value given = stored_form(Task{.options = options});
  boost::json::value clean = given;
  model::Redactor(engines.settings.model.api_key).all(clean);
  if (clean != given)
    return fail(Code::invalid_argument, "An argument holds the model's API key. Leave it out.");
  TRY(AllowedPaths::compile(engines.workspace, options.paths));
  return trim(options.verify_command).empty() ? Result<>()
                                              : check_verify_command(engines.gate, options.verify_command);
}

}  // namespace

Waiters::~Waiters() {
  timer_.stop();
  poll_all(true);
}

void Waiters::add(std::chrono::steady_clock::time_point deadline, Poll poll) {
  const std::scoped_lock lock(mutex_);
  timer_.start();
  arrivals_.push_back({deadline, std::move(poll)});
}

bool Waiters::poll_all(bool is_last) {
  {
    const std::scoped_lock lock(mutex_);
    std::ranges::move(std::exchange(arrivals_, {}), std::back_inserter(waiting_));
  }
  const auto now = std::chrono::steady_clock::now();
  std::erase_if(waiting_,
                [&](const Waiter& waiter) { return waiter.poll(is_last || now >= waiter.deadline); });
  return !waiting_.empty();
}

Engine::Engine(const workspace::Workspace& workspace, history::History& history, git::Run git,
               std::shared_ptr<audit::Log> audit)
    : registry_(workspace, history, std::move(git)), audit_(std::move(audit)) {}

Engine::~Engine() {
  interrupt_all();
  for (RunThread& entry : runs_) entry.thread.join();
}

void Engine::interrupt_all() {
  const std::scoped_lock lock(mutex_);
  for (RunThread& entry : runs_) entry.run->halt(interruption());
}

size_t Engine::live_before(const RunThread* end) const {
  size_t count = 0;
  for (const RunThread& entry : runs_) {
    if (&entry == end) break;
    count += entry.is_over ? 0 : 1;
  }
  return count;
}

bool Engine::is_busy() {
  const std::scoped_lock lock(mutex_);
  return live_before(nullptr) > 0;
}

Result<Task> Engine::launch(const Requester& requester, Lease lease, Task task,
                            std::span<const Message> messages) {
  const std::scoped_lock lock(mutex_);
  // Removing one joins its thread. That is quick, since setting `is_over` is the last thing that it does.
  runs_.remove_if([](const RunThread& entry) { return entry.is_over; });
  if (runs_.size() >= max_live_tasks)
    return fail(Code::task_limit_reached, "{} tasks are queued or running. Wait for one, or cancel it.",
                max_live_tasks);
  task.state = {Status::queued};
  task.summary.clear();
  forget_verification(task);
  TRY(registry_.store().save(task, messages));

  std::list<RunThread> fresh(1);
  RunThread& entry = fresh.front();
  entry.run = std::make_unique<Run>(requester.engines, registry_, audit_.get(), std::move(lease), task);
  entry.thread = std::jthread([this, &entry, revoked = requester.revoked] {
    const auto wait_for_turn = [&](const std::stop_token& stop) {
      std::unique_lock waiting(mutex_);
      turn_freed_.wait(waiting, stop, [&] { return live_before(&entry) < max_running_tasks; });
    };
    entry.run->perform(wait_for_turn, revoked);
    const std::scoped_lock ending(mutex_);
    entry.is_over = true;
    turn_freed_.notify_all();
  });
  runs_.splice(runs_.end(), fresh);
  return task;
}

Result<Task> Engine::start(const Requester& requester, const std::string& instruction,
                           const TaskOptions& options) {
  const tools::Engines& engines = requester.engines;
  const std::string text = TRY(check_request(engines.settings.model, instruction));
  TRY(check_options(engines, options));
  Task task{.id = "task-" + random_hex(6),
            .caller = requester.caller,
            .created = unix_seconds_now(),
            .title = std::string(utf8_prefix(split(trim(text), '\n').front(), 80)),
            .options = options};
  if (trim(options.verify_command).empty()) task.options.verify_command.clear();
  if (task.options.isolate) {
    if (const std::string obstacle = TRY(registry_.worktrees().find_obstacle()); !obstacle.empty())
      return fail(Code::git_error, "No task was started, since `isolate` needs a worktree. {}", obstacle);
    task.checkout = relative_to(registry_.worktrees().path_for(task.id), engines.workspace.path());
  }
  TRY(registry_.store().drop_older(task.created - kept_task_seconds));
  std::optional<Lease> lease = TRY(registry_.try_lease(task.id));
  if (!lease) return fail(Code::internal_error, "The id {} is in use. Try again.", task.id);
  return launch(requester, std::move(*lease), std::move(task), std::array{user_message(text)});
}

Result<Task> Engine::resume(const Requester& requester, const std::string& id,
                            const std::string& instruction) {
  std::string text = TRY(check_request(requester.engines.settings.model, instruction));
  const bool was_live = is_live(TRY(registry_.find(id, requester.caller)).state.status);
  std::optional<Lease> lease = TRY(registry_.try_lease(id));
  // A run gives up its lease just after it has stored its ending.
  for (int tries = 0; !lease && !was_live && tries < 200; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    lease = TRY(registry_.try_lease(id));
  }
  if (!lease)
    return fail(Code::task_running,
                "{} has not ended. Wait for it with get_task, or stop it with cancel_task.", id);
  Task task = TRY(registry_.store().find(id, requester.caller));
  const std::vector<PatchNote> applied = TRY(registry_.settle_patches(*lease, task));
  std::vector<Message> messages = close_open_calls(task, TRY(registry_.store().conversation(id)), applied);
  if (std::exchange(task.is_reverted, false)) text = "All your earlier changes were taken back.\n\n" + text;
  messages.push_back(user_message(text));
  note_unwatched_end(task);
  ++task.run;
  return launch(requester, std::move(*lease), std::move(task), messages);
}

}  // namespace cordon::delegate
