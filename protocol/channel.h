#pragma once

#include <string>

namespace cordon::protocol {

/// How an incoming message ended. HTTP makes its status from this.
enum class Ending {
  /// With a result, or with an error that the method gave.
  answered,
  /// It needs no answer.
  accepted,
  /// The client cancelled it, and gets no answer.
  cancelled,
  malformed,
  /// Only in the modern era: a handshake client would take a 404 for an expired session.
  unknown_method,
  overloaded,
};

/// The way back to the client for one incoming message or batch. Its functions take one line of JSON, may
/// be called from any thread, and do not block.
class Channel {
 public:
  virtual ~Channel() = default;

  /// Has the client send this `Mcp-Session-Id` from now on. Only HTTP has one. Unlike the
  /// others, call it on the transport's thread.
  virtual void name_session(const std::string& /*id*/) {}
  /// Also takes a request of the server's own. May drop it when the client is not keeping up.
  virtual void notify(std::string notification) = 0;
  /// Called exactly once, and last. `answer` is empty where none is due.
  virtual void finish(Ending ending, std::string answer) = 0;
};

}  // namespace cordon::protocol
