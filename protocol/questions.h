// Keeps track of the questions, such as a permission prompt, that a call puts to the client.
//
// In the handshake era the server sends a request of its own and waits (OpenQuestions). In the modern era it
// ends the call with `input_required`, and the client repeats the call with the answer and a signed state
// (RequestStates).

#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/timer.h"
#include "protocol/jsonrpc.h"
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
    Clock::time_point late_deadline;
    std::function<void(boost::json::object)> take_late_answer;
  };
  /// A question whose call has gone on.
  struct Late {
    std::string caller;
    Clock::time_point deadline;
    std::function<void(boost::json::object)> take_answer;
  };

  /// Ends the questions that are out of time, stopped or moot. Gives whether any are left.
  bool end_overdue();
  std::shared_ptr<Entry> take(const std::string& id, const std::string& caller);
  void keep_open(const std::string& id, const Entry& entry);

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;
  std::map<std::string, Late> late_;
  bool closed_ = false;
  Timer timer_{std::chrono::milliseconds(100), [this] { return end_overdue(); }};
};

/// Makes and checks the modern era's `requestState`. One is signed with a key that never leaves this process,
/// fits only the caller and the call that it was made for, and counts once. Safe on any thread.
class RequestStates {
 public:
  struct Call {
    std::string_view caller;
    std::string_view tool;
    const boost::json::object& arguments;
  };

  struct Redeemed {
    std::string memo;
    /// False if the state has expired. The answer that came with it must then be ignored.
    bool in_time = false;
  };

  std::string issue(const Call& call, std::string_view memo, std::chrono::milliseconds lifetime);
  RpcResult<Redeemed> redeem(const Call& call, std::string_view state);

 private:
  std::string signature(std::string_view body, const Call& call);

  std::mutex mutex_;
  /// Made on first use.
  std::string key_;
  /// The expiry and nonce of each state that is used and has not yet expired.
  std::set<std::pair<int64_t, std::string>> used_;
};

/// What a server keeps about the questions that it has put to clients.
struct Questions {
  OpenQuestions open;
  RequestStates states;
};

}  // namespace cordon::protocol
