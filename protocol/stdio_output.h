// Writes answers to stdout without ever blocking the thread that made them.

#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "base/fd.h"
#include "protocol/channel.h"

namespace cordon::protocol {

/// The channel of every message on stdio. It writes lines to stdout and never makes its caller wait.
///
/// O_NONBLOCK would show in every process that shares the stream, so it is left alone. The calling thread
/// tries a write that is non-blocking for that one call, which is all that most answers need. What is left
/// goes to a thread that may block.
class StdioOutput : public Channel, public std::enable_shared_from_this<StdioOutput> {
 public:
  struct State {
    /// The client must read, or requests must end, before more input is taken.
    bool congested;
    /// Every message has ended and every answer is written.
    bool idle;
    /// The errno of a failed write, or 0.
    int error;
    std::chrono::steady_clock::time_point last_progress;
  };

  /// `changed` is an eventfd.
  explicit StdioOutput(Fd changed) : changed_(std::move(changed)) {}

  /// Counts a message whose finish() is to come.
  void expect_answer();
  void notify(std::string notification) override;
  void finish(Ending ending, std::string answer) override;

  State state();
  /// Makes changed() readable when the state next changes. A failed write always does.
  State watch_state();
  int changed() const { return changed_.get(); }

  /// Drops what is unwritten and whatever comes later.
  void close();

 private:
  void send(std::string line);
  void write_backlog();
  State current_state() const;
  void note_progress();

  Fd changed_;
  std::mutex mutex_;
  std::condition_variable backlog_grew_;
  /// Each line, and where its unwritten part starts.
  std::deque<std::pair<std::string, size_t>> backlog_;
  /// Includes the line that is being written.
  size_t backlog_bytes_ = 0;
  Unsent unsent_;
  size_t unanswered_ = 0;
  std::chrono::steady_clock::time_point last_progress_;
  int error_ = 0;
  bool watched_ = false;
  bool writer_started_ = false;
  bool closed_ = false;
};

}  // namespace cordon::protocol
