#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>

#include "delegate/model/client.h"
#include "delegate/registry.h"
#include "tools/declare/engines.h"

namespace cordon::audit {
class Log;
}

// The life of one run: its turn, its worktree, its time limit and its ending.
namespace cordon::delegate {

/// One run of a task, from `queued` to its ending.
class Run {
 public:
  /// The task is stored as queued. `audit` may be null.
  Run(tools::Engines& engines, Registry& registry, audit::Log* audit, Lease lease, Task task);

  /// Blocks to the end, stores the ending and gives up the lease. `wait_for_turn` returns when the task may
  /// start, or when its token is stopped. `revoked` ends the run too.
  void perform(const std::function<void(const std::stop_token&)>& wait_for_turn,
               const std::stop_token& revoked);

  /// From any thread. The first ending counts.
  void halt(Ending ending);

 private:
  /// Halts the run, and gives false, when its time is up or any process has asked to cancel it.
  bool may_go_on(const std::string& id, int64_t max_seconds);
  Result<Ending> work(const Lease& lease);
  Result<> make_worktree();
  void finish(const Lease& lease, Result<Ending> ending);

  tools::Engines& engines_;
  Registry& registry_;
  audit::Log* audit_;
  Lease lease_;
  Task task_;
  std::atomic<model::Clock::time_point> deadline_ = model::Clock::time_point::max();

  std::mutex mutex_;
  std::optional<Ending> halted_;
  std::stop_source stop_;
};

}  // namespace cordon::delegate
