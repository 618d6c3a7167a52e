// The event loop that serves every command's streams and timers. Nothing that runs on it may block.

#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace cordon::commands {

using Clock = std::chrono::steady_clock;

/// A thread that waits for descriptors and timers. It blocks every signal, so writing to a closed pipe there
/// only fails. The constructors in this file throw std::system_error when the kernel is out of resources.
class Loop {
 public:
  Loop();
  ~Loop();

  /// From any thread. Tasks run in order.
  void post(std::move_only_function<void()> task);
  /// From any other thread. If the loop is idle, runs the task here and now while the loop is held still,
  /// which saves waking its thread. Otherwise posts it. Either way the task may do all that the loop's may.
  void dispatch(std::move_only_function<void()> task);
  /// Runs what has been posted and ends the thread. Watches and timers may then be destroyed from this one.
  void stop();

 private:
  friend class Watch;
  friend class Timer;
  struct State;
  std::unique_ptr<State> state_;
};

/// Calls `ready` again and again while a descriptor is ready, until it is destroyed, which `ready` may do.
/// The descriptor must outlive it and have no other watch. For the loop's tasks only.
class Watch {
 public:
  enum class For { reading, writing };

  Watch(Loop& loop, int fd, For direction, std::function<void()> ready);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Runs a task later, unless it is started anew, cancelled or destroyed first. The task may do any of those.
/// For the loop's tasks only.
class Timer {
 public:
  explicit Timer(Loop& loop);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  void start(Clock::duration delay, std::function<void()> task);
  void cancel();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace cordon::commands
