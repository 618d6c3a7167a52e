// The threads that run calls, shared so that no kind of call and no caller can take them all.

#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "base/thread_pool.h"

namespace cordon::server {

/// Tasks of one caller and tool form a lane, which keeps its order and may use only its share of the threads.
/// A thread that comes free serves the caller that has the fewest running. Thread-safe.
class FairQueue {
 public:
  FairQueue(size_t threads, size_t share) : threads_(threads), share_(share), pool_({1, threads}) {}

  void start_all() { pool_.start_all(); }
  void post(const std::string& caller, const std::string& tool, std::move_only_function<void()> task);

 private:
  using Key = std::pair<std::string, std::string>;
  struct Lane {
    /// Each with its number in the order of arrival.
    std::deque<std::pair<uint64_t, std::move_only_function<void()>>> waiting;
    size_t running = 0;
  };
  using Lanes = std::map<Key, Lane>;

  /// The end if no task may start.
  Lanes::iterator next_lane();
  void work();

  const size_t threads_;
  const size_t share_;
  std::mutex mutex_;
  Lanes lanes_;
  uint64_t arrivals_ = 0;
  size_t working_ = 0;
  /// Last, so that every task has run before the rest goes.
  ThreadPool pool_;
};

/// Control calls and small reads have threads of their own, so they never wait behind slow work.
class Workers {
 public:
  /// Until this, most threads start only when needed. Call it before commands can use up the user's
  /// processes.
  void start_all();
  void post(const std::string& caller, const std::string& tool, std::move_only_function<void()> task);

 private:
  // Workers also sleep on disks and on git, so there are more of them than cores.
  FairQueue control_{2, 2};
  FairQueue reads_{4, 3};
  FairQueue others_{12, 8};
};

}  // namespace cordon::server
