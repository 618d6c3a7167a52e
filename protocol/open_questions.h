#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/timer.h"
#include "protocol/pending.h"
#include "protocol/service.h"

namespace cordon::protocol {

/// The handshake era's requests to the client that await their responses. Safe on any thread.
class OpenQuestions {
 public:
  /// Takes the client's result, or nothing.
  using Resume = std::function<void(std::optional<boost::json::object>)>;

  /// Sends the question on the channel of `request`. Calls `resume` once, from any thread: with the response,
  /// at the time limit, when the question is moot, or when the request is stopped.
  void ask(std::shared_ptr<PendingRequest> request, Question question, Resume resume);
  /// Only the client that was asked can answer: ids are random, and the caller must be the same.
  void take_response(const std::string& caller, Message response);
  /// Nothing is resumed after this returns.
  void close();

 private:
  using Clock = std::chrono::steady_clock;
  struct Entry {
    std::shared_ptr<PendingRequest> request;
    Clock::time_point deadline;
    std::function<bool()> is_moot;
    Resume resume;
  };

  /// Ends the questions that are out of time, stopped or moot. Gives whether any are left.
  bool end_overdue();
  std::shared_ptr<Entry> take(const std::string& id, const std::string& caller);

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;
  bool closed_ = false;
  Timer timer_{std::chrono::milliseconds(100), [this] { return end_overdue(); }};
};

}  // namespace cordon::protocol
