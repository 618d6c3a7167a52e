#include "delegate/run_context.h"

#include <thread>

#include "commands/running/commands.h"
#include "settings/path_class_options.h"
#include "settings/settings.h"

namespace cordon::delegate {

std::string caller_name(const Task& task) {
  return "task:" + task.id;
}

Result<std::unique_ptr<RunContext>> RunContext::open(tools::Engines& engines, Registry& registry,
                                                     const Lease& lease, Task& task,
                                                     const std::stop_token& stop) {
  auto context = std::make_unique<RunContext>(engines, registry, lease, task, stop);
  if (!task.options.isolate) return context;
  const workspace::Path folder = TRY(engines.workspace.parse_path(task.checkout));
  const workspace::Workspace& worktree =
      context->worktree_.emplace(TRY(engines.workspace.open_worktree(folder)));
  tree::PathClasses::Options options = TRY(settings::path_class_options(engines.settings));
  tree::PathClasses& classes = context->worktree_classes_.emplace(worktree, std::move(options));
  context->in_worktree_.emplace(
      tools::Engines{engines.settings, worktree, engines.confinement, engines.launcher, engines.gate, classes,
                     engines.history, engines.commands, engines.kept_texts, engines.ops, engines.tasks});
  return context;
}

RunContext::RunContext(tools::Engines& own_engines, Registry& own_registry, const Lease& own_lease,
                       Task& own_task, const std::stop_token& stop)
    : engines(own_engines), registry(own_registry), lease(own_lease), task(own_task), on_stop_(stop, [this] {
        ended_.request_stop();
      }) {}

RunContext::~RunContext() {
  ended_.request_stop();
  // A process that sleeps in the kernel may take long to die. It will, whether or not the task waits.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  while (has_commands() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  if (watch_) watch_->look();
}

bool RunContext::has_commands() const {
  return !engines.commands.live(caller_name(task)).empty();
}

ChangeWatch& RunContext::watch() {
  if (!watch_)
    watch_.emplace(
        reading().workspace, registry.store(), task, [this] { return has_commands(); }, ended_.get_token());
  return *watch_;
}

tools::Call RunContext::call_with(tools::Engines& chosen, std::string_view tool,
                                  const boost::json::object& arguments) const {
  // `revoked` is what kills a command, background processes included.
  return {.engines = chosen,
          .tool = tool,
          .arguments = arguments,
          .cancelled = ended_.get_token(),
          .caller = caller_name(task),
          .revoked = ended_.get_token(),
          .task_checkout = task.checkout};
}

}  // namespace cordon::delegate
