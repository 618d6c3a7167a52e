// The interface between the transports and the tools. The daemon implements Service, and a transport calls
// it.

#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>

#include "base/error.h"
#include "protocol/client.h"

namespace cordon::protocol {

/// What a service's resources always include. For the rest, `resources/list` and `resources/read` come to it
/// as calls of those names. It responds with an object that has the method's `resources` or `contents`, or
/// calls `fail`, with `not_found` for a resource that does not exist.
struct ResourceOutline {
  boost::json::array fixed;
  boost::json::array templates;
};

struct ServerIdentity {
  std::string name;
  std::string title;
  std::string version;
  /// Null for a service without resources. It lives as long as the service.
  const ResourceOutline* resources = nullptr;
};

/// A request to the client, such as `elicitation/create`, that a call needs answered before it can go on.
struct Question {
  std::string method;
  boost::json::object params;
  /// Comes back with the answer. The client may be able to read it, but cannot change it.
  std::string memo;
  std::chrono::milliseconds time_limit{};
  /// Optional. Says that the answer is no longer needed. Polled, on any thread, while the server waits for
  /// it.
  std::function<bool()> is_moot;
  /// If it is longer than `time_limit`, the question stays open for this long, although the call goes on
  /// without the answer. A modern client then repeats the call with it. Otherwise it goes to
  /// `take_late_answer`, on the transport's thread.
  std::chrono::milliseconds lifetime{};
  std::function<void(boost::json::object result)> take_late_answer;
};

struct Answer {
  std::string memo;
  /// Nothing after an error, at the time limit, and where the question became moot or the call was stopped.
  std::optional<boost::json::object> result;
};

/// One `tools/call`. Its functions may be copied and called from any thread, also after the client or the
/// transport has gone, when they do nothing.
struct ToolCall {
  std::string name;
  boost::json::object arguments;
  /// Who the request's token stands for, such as "token:laptop". Empty where no token is needed.
  std::string caller;
  /// Stops when the caller loses its access, which may be long after the call. Its callbacks must not block.
  std::stop_token revoked;
  /// Stops when the client cancels the request or hangs up, or the server shuts down.
  std::stop_token cancelled;
  /// On stdio and in a batch, where its answer may have to wait in memory behind others. See Unsent.
  bool answers_pile_up = false;
  /// Sends a progress notification. Empty unless the client asked for them.
  std::function<void(std::string_view message)> progress;
  /// Takes the CallToolResult, without the fields that belong to one protocol era. Called exactly once.
  std::function<void(boost::json::object result)> respond;
  /// Set only for a request for resources, whose failure is an error of the protocol. Called in place of
  /// `respond`.
  std::function<void(const Error& error)> fail;

  ClientAbilities client;
  /// Called in place of `respond`, to put a question that `client` allows. The service then gets the same
  /// call again, with `answer` set, unless a modern client gives up. Empty for a method that may ask nothing.
  std::function<void(Question)> ask;
  std::optional<Answer> answer;
};

/// What a transport serves. Its functions must not block. They are called on the transport's thread, except
/// that a call that is repeated with an answer may come on any.
class Service {
 public:
  virtual ~Service() = default;

  virtual const ServerIdentity& identity() const = 0;
  /// The `tools` of `tools/list`.
  virtual const boost::json::array& tools() const = 0;
  virtual bool has_tool(std::string_view name) const = 0;
  /// Calls `done` once, from any thread, with the `instructions` of `initialize` and `server/discover`.
  virtual void instructions(const ClientAbilities& client, std::function<void(std::string)> done) = 0;
  virtual void call_tool(ToolCall call) = 0;
  /// Called at shutdown, before the pending calls are cancelled, and perhaps again.
  virtual void on_stopping() {}
};

}  // namespace cordon::protocol
