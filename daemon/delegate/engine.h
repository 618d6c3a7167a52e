#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/timer.h"
#include "delegate/run.h"

// Starts and continues tasks in this daemon, and holds the calls that wait for one.
namespace cordon::delegate {

inline constexpr size_t max_running_tasks = 8;
inline constexpr size_t max_live_tasks = 64;

/// Who asks, and with which engines their task is to work.
struct Requester {
  tools::Engines& engines;
  std::string caller;
  std::stop_token revoked;
};

/// The calls that wait for a task. The task may be another daemon's, so a timer looks at its record, and
/// no call holds a worker meanwhile.
class Waiters {
 public:
  /// Checks the task, and gives whether it has answered the call, which it must do when `is_last`. It must
  /// not throw.
  using Poll = std::function<bool(bool is_last)>;

  /// Makes every waiting call answer.
  ~Waiters();

  void add(std::chrono::steady_clock::time_point deadline, Poll poll);

 private:
  struct Waiter {
    std::chrono::steady_clock::time_point deadline;
    Poll poll;
  };

  /// Gives whether any still wait.
  bool poll_all(bool is_last);

  std::mutex mutex_;
  std::vector<Waiter> arrivals_;
  /// Only poll_all() uses these, so they need no lock.
  std::vector<Waiter> waiting_;
  Timer timer_{std::chrono::milliseconds(25), [this] { return poll_all(false); }};
};

/// Runs this daemon's tasks, each on a thread of its own. Destroying it interrupts them. Thread-safe.
class Engine {
 public:
  /// Every daemon makes one, so making it reads and starts nothing. `audit` may be null.
  Engine(const workspace::Workspace& workspace, history::History& history, git::Run git,
         std::shared_ptr<audit::Log> audit);
  ~Engine();

  Registry& registry() { return registry_; }
  Waiters& waiters() { return waiters_; }

  /// These return at once, with the task queued.
  Result<Task> start(const Requester& requester, const std::string& instruction, const TaskOptions& options);
  Result<Task> resume(const Requester& requester, const std::string& id, const std::string& instruction);

  bool is_busy();
  /// Returns at once.
  void interrupt_all();

 private:
  struct RunThread {
    std::unique_ptr<Run> run;
    bool is_over = false;
    std::jthread thread;
  };

  Result<Task> launch(const Requester& requester, Lease lease, Task task, std::span<const Message> messages);
  /// How many of the runs before `end` are not over. Needs the mutex.
  size_t live_before(const RunThread* end) const;

  Registry registry_;
  std::shared_ptr<audit::Log> audit_;
  Waiters waiters_;
  std::mutex mutex_;
  std::condition_variable_any turn_freed_;
  /// In the order of their turns.
  std::list<RunThread> runs_;
};

}  // namespace cordon::delegate
