// Writing one daemon's events, off the path of its calls.

#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "activity/event.h"
#include "base/thread_pool.h"
#include "base/timer.h"

namespace cordon::activity {

/// It starts no thread and touches no file before the first event. Thread-safe.
class Log {
 public:
  /// `secrets` are values that must never be written.
  Log(std::string state_folder, std::string daemon, std::vector<std::string> secrets);
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log();

  /// Only queues it. Its `daemon` is filled in, and its `subject` redacted, when it is written. `secrets` are
  /// more values to take out of this one.
  void add(Event event, std::vector<std::string> secrets = {});

  /// Writes what is queued. A failure loses those events, and is reported once.
  void flush();

 private:
  struct Queued {
    Event event;
    std::vector<std::string> secrets;
  };

  std::string line_for(Queued& queued) const;

  const std::string state_folder_;
  const std::string daemon_;
  const std::vector<std::string> secrets_;

  std::mutex queue_mutex_;
  std::vector<Queued> queue_;

  /// Keeps the batches in order.
  std::mutex write_mutex_;
  bool has_failed_ = false;

  ThreadPool writer_{{.max_waiting = 1}};
  Timer timer_;
};

}  // namespace cordon::activity
