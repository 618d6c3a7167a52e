#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "delegate/change_watch.h"
#include "delegate/registry.h"
#include "tools/declare/tool.h"
#include "workspace/tree/path_classes.h"

// What the agent and its tools share during one run.
namespace cordon::delegate {

/// Where one run of a task works, and with what. Destroying it ends the task's commands and waits for them.
class RunContext {
 public:
  /// An isolated task's worktree must exist. Everything given must outlive it.
  static Result<std::unique_ptr<RunContext>> open(tools::Engines& engines, Registry& registry,
                                                  const Lease& lease, Task& task,
                                                  const std::stop_token& stop);
  RunContext(tools::Engines& own_engines, Registry& own_registry, const Lease& own_lease, Task& own_task,
             const std::stop_token& stop);
  ~RunContext();

  /// For the tools that read. Their workspace is the task's checkout.
  tools::Engines& reading() { return in_worktree_ ? *in_worktree_ : engines; }
  ChangeWatch& watch();

  /// A call by the task, which ends when the task is stopped.
  tools::Call call_with(tools::Engines& chosen, std::string_view tool,
                        const boost::json::object& arguments) const;

  tools::Engines& engines;
  Registry& registry;
  const Lease& lease;
  Task& task;

 private:
  bool has_commands() const;

  std::stop_source ended_;
  std::stop_callback<std::function<void()>> on_stop_;
  std::optional<workspace::Workspace> worktree_;
  std::optional<tree::PathClasses> worktree_classes_;
  std::optional<tools::Engines> in_worktree_;
  std::optional<ChangeWatch> watch_;
};

/// The task's name among the callers of commands, and in the audit log.
std::string caller_name(const Task& task);

}  // namespace cordon::delegate
