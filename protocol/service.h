#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>

namespace cordon::protocol {

struct ServerIdentity {
  std::string name;
  std::string title;
  std::string version;
};

/// One `tools/call`. Its functions may be copied and called from any thread, also after the client or the
/// transport has gone, when they do nothing.
struct ToolCall {
  std::string name;
  boost::json::object arguments;
  /// Stops when the client cancels the request or the server shuts down.
  std::stop_token cancelled;
  /// Sends a progress notification. Empty unless the client asked for them.
  std::function<void(std::string_view message)> progress;
  /// Takes the CallToolResult, without the fields that belong to one protocol era. Called exactly once.
  std::function<void(boost::json::object result)> respond;
};

/// What a transport serves. Its functions are called on the transport's thread and must not block.
class Service {
 public:
  virtual ~Service() = default;

  virtual const ServerIdentity& identity() const = 0;
  /// The `tools` of `tools/list`.
  virtual const boost::json::array& tools() const = 0;
  virtual bool has_tool(std::string_view name) const = 0;
  /// Calls `done` once, from any thread, with the `instructions` of `initialize` and `server/discover`.
  virtual void instructions(std::function<void(std::string)> done) = 0;
  virtual void call_tool(ToolCall call) = 0;
};

}  // namespace cordon::protocol
