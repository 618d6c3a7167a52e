#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>

#include "delegate/ledger.h"
#include "delegate/model/client.h"
#include "tools/declare/engines.h"

namespace cordon::audit {
class Log;
}

namespace cordon::delegate {

/// One run of a task, from `queued` to its ending.
class Run {
 public:
  /// The task is on record as queued. `audit` may be null.
  Run(tools::Engines& engines, Ledger& ledger, audit::Log* audit, Lease lease, Task task);

  /// Blocks to the end, puts that on record and gives up the lease. `wait_for_turn` returns when the task may
  /// start, or when its token is stopped. `revoked` ends the run too.
  void perform(const std::function<void(const std::stop_token&)>& wait_for_turn,
               const std::stop_token& revoked);

  /// From any thread. The first ending counts.
  void halt(Ending ending);

 private:
  /// Halts the run when its time is up, or when any process asks for that.
  bool may_go_on(const std::string& id, int64_t max_seconds);
  Result<Ending> work(const Lease& lease);
  Result<> make_worktree();
  void finish(const Lease& lease, Result<Ending> ending);

  tools::Engines& engines_;
  Ledger& ledger_;
  audit::Log* audit_;
  Lease lease_;
  Task task_;
  std::atomic<model::Clock::time_point> deadline_ = model::Clock::time_point::max();

  std::mutex mutex_;
  std::optional<Ending> halted_;
  std::stop_source stop_;
};

}  // namespace cordon::delegate
