// How answers get back to a client on either transport, and the bound on those that it has not yet read.

#pragma once

#include <atomic>
#include <cstddef>
#include <string>
#include <utility>

#include "base/io.h"

namespace cordon::protocol {

/// How an incoming message ended. HTTP makes its status from this.
enum class Ending {
  /// With a result, or with an error that the method gave.
  answered,
  /// It was a notification or a response, which needs no answer.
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
  /// Sends a notification, or a request of the server's own. May drop it when the client is not keeping up.
  virtual void notify(std::string notification) = 0;
  /// Called exactly once, and last. `answer` is empty where none is due.
  virtual void finish(Ending ending, std::string answer) = 0;
};

/// Counts the bytes of finished answers that one connection or stream has not yet sent, towards a total for
/// the whole process. A small request can have a large answer, so limiting requests does not bound this
/// memory.
class Unsent {
 public:
  static constexpr size_t budget = 128 * mib;

  Unsent() = default;
  Unsent(const Unsent&) = delete;
  Unsent& operator=(const Unsent&) = delete;
  ~Unsent() { set(0); }

  void set(size_t bytes) { total() += bytes - std::exchange(bytes_, bytes); }

  /// While this holds, a service must refuse the calls whose answers pile up, before it runs them.
  static bool is_over_budget() { return total() > budget; }
  /// While this holds, a large answer over HTTP waits for its reader on disk.
  static bool is_crowded() { return total() > budget / 4; }

 private:
  static std::atomic<size_t>& total() {
    static std::atomic<size_t> all = 0;
    return all;
  }

  size_t bytes_ = 0;
};

}  // namespace cordon::protocol
