#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "delegate/run.h"
#include "delegate/waiters.h"

namespace cordon::delegate {

inline constexpr size_t max_running_tasks = 8;
inline constexpr size_t max_live_tasks = 64;

/// Who asks, and with which engines their task is to work.
struct Requester {
  tools::Engines& engines;
  std::string caller;
  std::stop_token revoked;
};

/// Runs this daemon's tasks, each on a thread of its own. Destroying it interrupts them. Thread-safe.
class Engine {
 public:
  /// Every daemon makes one, so making it reads and starts nothing. `audit` may be null.
  Engine(const workspace::Workspace& workspace, history::History& history, worktrees::RunGit git,
         std::shared_ptr<audit::Log> audit);
  ~Engine();

  Ledger& ledger() { return ledger_; }
  Waiters& waiters() { return waiters_; }

  /// These return at once, with the task queued.
  Result<Task> start(const Requester& requester, const std::string& instruction, const Order& order);
  Result<Task> resume(const Requester& requester, const std::string& id, const std::string& instruction);

  bool is_busy();

 private:
  struct Slot {
    std::unique_ptr<Run> run;
    bool is_over = false;
    std::jthread thread;
  };

  Result<Task> launch(const Requester& requester, Lease lease, Task task, std::span<const Message> messages);
  /// How many of the slots before `end` are not over. Needs the mutex.
  size_t live_before(const Slot* end) const;

  Ledger ledger_;
  std::shared_ptr<audit::Log> audit_;
  Waiters waiters_;
  std::mutex mutex_;
  std::condition_variable_any slot_freed_;
  /// In the order of their turns.
  std::list<Slot> slots_;
};

}  // namespace cordon::delegate
