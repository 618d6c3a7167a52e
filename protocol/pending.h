// Tracks each request from its arrival to its one answer, so that it can be cancelled or stopped.

#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "protocol/channel.h"
#include "protocol/jsonrpc.h"

namespace cordon::protocol {

class PendingRequest;

/// The requests that await their answers, by sender and id. Safe on any thread.
class PendingTable {
 public:
  /// Who sent a request. HTTP has no sessions, so there several clients can look alike.
  struct Sender {
    std::string name;
    bool may_be_several = false;
    /// Who its token stands for. Empty where none is needed.
    std::string caller;
  };

  size_t size() const;
  /// Cancels the sender's request with this id. Does nothing if the id could also mean a request of another
  /// client that looks the same.
  void cancel(const Sender& sender, const boost::json::value& id);
  /// Stops the work of every request. Their answers are still delivered.
  void stop_all();

 private:
  friend PendingRequest;
  using Clock = std::chrono::steady_clock;
  using Entries = std::multimap<std::string, std::weak_ptr<PendingRequest>>;

  Entries::iterator add(const Sender& sender, const boost::json::value& id,
                        std::weak_ptr<PendingRequest> request);
  void remove(Entries::iterator entry, bool remember);
  void forget_old_answers();

  mutable std::mutex mutex_;
  Entries entries_;
  /// The hashed keys of requests that were just answered. A late cancellation of one must not hit another
  /// client's request with the same id.
  std::deque<std::pair<Clock::time_point, size_t>> just_answered_;
};

/// One request, which ends exactly once: any later answer is dropped. Safe on any thread. Destroying it
/// unanswered answers with an internal error, so that no client waits for ever.
class PendingRequest : public std::enable_shared_from_this<PendingRequest> {
 public:
  static std::shared_ptr<PendingRequest> start(std::shared_ptr<PendingTable> table,
                                               const PendingTable::Sender& sender, boost::json::value id,
                                               std::shared_ptr<Channel> channel, std::stop_token revoked);
  PendingRequest(const PendingRequest&) = delete;
  PendingRequest& operator=(const PendingRequest&) = delete;
  ~PendingRequest();

  std::stop_token stop_token() const { return stop_.get_token(); }
  const boost::json::value& id() const { return id_; }
  const std::string& caller() const { return caller_; }
  /// Stops when the caller loses its access, and this request's work stops with it.
  const std::stop_token& revoked() const { return revoked_; }
  void notify(std::string_view method, boost::json::object params);
  void report_progress(const boost::json::value& token, std::string_view message);
  /// Sends a request to the client. It is withdrawn if this request ends first.
  void open_question(const std::string& id, std::string_view method, boost::json::object params);
  void close_question(bool withdraw);
  void succeed(boost::json::object result);
  void fail(const RpcError& error);
  /// Ends it without an answer, and stops its work.
  void cancel();
  void cancel_on(const std::stop_token& token);

 private:
  friend PendingTable;
  PendingRequest() = default;
  void end(Ending ending, std::string answer);

  std::shared_ptr<PendingTable> table_;
  PendingTable::Entries::iterator entry_;
  bool sender_may_be_several_ = false;
  boost::json::value id_;
  std::stop_source stop_;
  std::string caller_;
  std::stop_token revoked_;
  std::optional<std::stop_callback<std::function<void()>>> on_revoked_;
  std::optional<std::stop_callback<std::function<void()>>> on_gone_;

  std::mutex mutex_;
  /// Empty once the request has ended.
  std::shared_ptr<Channel> channel_;
  int64_t progress_ = 0;
  /// Empty unless a question is open.
  std::string question_id_;
};

}  // namespace cordon::protocol
