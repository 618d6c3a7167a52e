#include "delegate/engine.h"

#include <ranges>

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
/// As long as the patch history, which has their diffs.
constexpr int64_t kept_task_seconds = int64_t{30} * 86'400;

/// The instruction as it may be stored.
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

/// So that no tokens are spent on a task that cannot complete.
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

Result<> check_order(const tools::Engines& engines, const Order& order) {
  const boost::json::value given = stored_form(Task{.order = order});
  boost::json::value clean = given;
  model::Redactor(engines.settings.model.api_key).all(clean);
  if (clean != given)
    return fail(Code::invalid_argument, "An argument holds the model's API key. Leave it out.");
  TRY(AllowedPaths::compile(engines.workspace, order.paths));
  return trim(order.verify_command).empty() ? Result<>()
                                            : check_verify_command(engines.gate, order.verify_command);
}

}  // namespace

Engine::Engine(const workspace::Workspace& workspace, history::History& history, worktrees::RunGit git,
               std::shared_ptr<audit::Log> audit)
    : ledger_(workspace, history, std::move(git)), audit_(std::move(audit)) {}

Engine::~Engine() {
  // From the back, so that no queued task takes the turn of one that has just ended.
  for (Slot& slot : std::views::reverse(slots_)) slot.run->halt(interruption());
  for (Slot& slot : slots_) slot.thread.join();
}

size_t Engine::live_before(const Slot* end) const {
  size_t count = 0;
  for (const Slot& slot : slots_) {
    if (&slot == end) break;
    count += slot.is_over ? 0 : 1;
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
  // A slot is marked as the last thing that its thread does with the mutex, so this join is short.
  slots_.remove_if([](const Slot& slot) { return slot.is_over; });
  if (slots_.size() >= max_live_tasks)
    return fail(Code::task_limit_reached, "{} tasks are queued or running. Wait for one, or cancel it.",
                max_live_tasks);
  task.state = {Status::queued};
  task.summary.clear();
  forget_verification(task);
  TRY(ledger_.store().save(task, messages));

  std::list<Slot> fresh(1);
  Slot& slot = fresh.front();
  slot.run = std::make_unique<Run>(requester.engines, ledger_, audit_.get(), std::move(lease), task);
  slot.thread = std::jthread([this, &slot, revoked = requester.revoked] {
    const auto wait_for_turn = [&](const std::stop_token& stop) {
      std::unique_lock waiting(mutex_);
      slot_freed_.wait(waiting, stop, [&] { return live_before(&slot) < max_running_tasks; });
    };
    slot.run->perform(wait_for_turn, revoked);
    const std::scoped_lock ending(mutex_);
    slot.is_over = true;
    slot_freed_.notify_all();
  });
  slots_.splice(slots_.end(), fresh);
  return task;
}

Result<Task> Engine::start(const Requester& requester, const std::string& instruction, const Order& order) {
  const tools::Engines& engines = requester.engines;
  const std::string text = TRY(check_request(engines.settings.model, instruction));
  TRY(check_order(engines, order));
  Task task{.id = "task-" + random_hex(6),
            .caller = requester.caller,
            .created = unix_seconds_now(),
            .title = std::string(utf8_prefix(split(trim(text), '\n').front(), 80)),
            .order = order};
  if (trim(order.verify_command).empty()) task.order.verify_command.clear();
  if (task.order.isolate) {
    if (const std::string obstacle = TRY(ledger_.worktrees().find_obstacle()); !obstacle.empty())
      return fail(Code::git_error, "No task was started, since `isolate` needs a worktree. {}", obstacle);
    task.checkout = relative_to(ledger_.worktrees().path_for(task.id), engines.workspace.path());
  }
  TRY(ledger_.store().drop_older(task.created - kept_task_seconds));
  std::optional<Lease> lease = TRY(ledger_.try_lease(task.id));
  if (!lease) return fail(Code::internal_error, "The id {} is in use. Try again.", task.id);
  return launch(requester, std::move(*lease), std::move(task), std::array{user_message(text)});
}

Result<Task> Engine::resume(const Requester& requester, const std::string& id,
                            const std::string& instruction) {
  std::string text = TRY(check_request(requester.engines.settings.model, instruction));
  const bool was_live = is_live(TRY(ledger_.find(id, requester.caller)).state.status);
  std::optional<Lease> lease = TRY(ledger_.try_lease(id));
  // A run gives up its lease just after its ending is on record.
  for (int tries = 0; !lease && !was_live && tries < 200; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    lease = TRY(ledger_.try_lease(id));
  }
  if (!lease)
    return fail(Code::task_running,
                "{} has not ended. Wait for it with get_task, or stop it with cancel_task.", id);
  Task task = TRY(ledger_.store().find(id, requester.caller));
  const std::vector<PatchNote> applied = TRY(ledger_.settle_patches(*lease, task));
  std::vector<Message> messages = close_open_calls(task, TRY(ledger_.store().conversation(id)), applied);
  if (std::exchange(task.is_reverted, false)) text = "All your earlier patches were taken back.\n\n" + text;
  messages.push_back(user_message(text));
  note_unwatched_end(task);
  ++task.run;
  return launch(requester, std::move(*lease), std::move(task), messages);
}

}  // namespace cordon::delegate
