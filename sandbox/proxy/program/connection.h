// One client's connection and the streams that belong to it. All of the proxy is coroutines on one thread.
//
// GCC 12 destroys a braced temporary twice if it stands in an expression with co_await, so such values get
// names here.

#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>

#include "base/fd.h"
#include "tls.h"

namespace cordon::proxy {

namespace asio = boost::asio;

template <class T = void>
using Task = asio::awaitable<T>;
using Descriptor = asio::posix::stream_descriptor;
using Clock = std::chrono::steady_clock;

/// For a client's first words, and for each step of reaching a server.
inline constexpr std::chrono::seconds step_time{30};
/// How long a connection may stay silent once one side has finished.
inline constexpr std::chrono::seconds half_closed_time{60};

/// Ends a connection. TRY cannot be used in a coroutine.
struct Failure : std::runtime_error {
  /// With a status of 0 the client is told nothing, and its connection is reset.
  Failure(int http_status, const std::string& message) : std::runtime_error(message), status(http_status) {}

  int status;
};

/// The value, or a Failure with that status.
template <class T>
T or_fail(Result<T> result, int status) {
  if (!result) throw Failure(status, result.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(asio::io_context& loop, Order order) : loop_(loop), order_(std::move(order)), timer_(loop) {}

  asio::io_context& loop() { return loop_; }
  uint64_t owner() const { return order_.owner; }
  const Admission& admission() const { return order_.admission; }

  /// Every wait of the connection goes through here, so that abort() and the time limit can end it.
  Task<> wait(Descriptor& descriptor, Descriptor::wait_type type);
  Task<> wait_readable(int fd);

  void abort();
  bool is_aborted() const { return is_aborted_; }

  /// Waits fail after that long, until the next call. If it `is_for_silence`, each wait that ends restarts
  /// it.
  void limit_time(Clock::duration span, bool is_for_silence = false);
  void lift_limit() { limit_time(Clock::duration::zero()); }

 private:
  void arm_timer();
  void wake_all();

  asio::io_context& loop_;
  const Order order_;
  std::multiset<Descriptor*> waiting_;
  asio::steady_timer timer_;
  Clock::time_point deadline_ = Clock::time_point::max();
  Clock::duration renewal_{};
  bool is_late_ = false;
  bool is_aborted_ = false;
};

/// A socket, perhaps with TLS. It holds a buffer only while bytes are on their way, so an idle one is small.
/// OpenSSL works on the socket itself, since Asio's TLS stream keeps 70 KB of buffers.
class Stream {
 public:
  Stream(Connection& connection, Fd socket);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  /// Resets the socket if the connection was aborted, so that a stream that was cut short does not look
  /// whole.
  ~Stream();

  /// Adds to `input`. False at the end of the stream.
  Task<bool> fill();
  /// The same, where the end is a failure.
  Task<> fill_or_fail();
  Task<> write(std::string_view bytes);
  void finish_writing();

  /// What `input` holds is taken for the first bytes of TLS. Gives why it failed, or nothing.
  Task<std::string> start_tls(Session session);

  /// Whether the other side has neither closed it nor sent anything.
  bool is_idle();
  /// While this is set, every wait on the stream fails.
  void interrupt(bool is_interrupted = true);
  int fd() { return socket_.native_handle(); }

  /// Received, and not yet used.
  std::string input;

 private:
  /// What a step did, or what it has to wait for.
  struct Step {
    size_t bytes = 0;
    std::optional<Descriptor::wait_type> wait;
  };

  Step outcome_of(ssize_t result, Descriptor::wait_type direction);
  Step read_some(std::span<char> buffer);
  Task<> wait(Descriptor::wait_type type);

  Connection& connection_;
  Descriptor socket_;
  Session session_;
  bool is_interrupted_ = false;
  unsigned reads_ = 0;
};

/// Runs both, calls `after_main` with whether `main` failed, and waits for `side`, whose failure is dropped.
Task<> alongside(Task<> main, Task<> side, std::function<void(bool)> after_main);

/// Copies to the end, and passes that on.
Task<> copy(Stream& from, Stream& to);

/// Runs the two directions of a relay until both have ended, or one fails. Once one has, the other may be
/// silent only for `patience`, unless that is zero.
Task<> relay(Connection& connection, Task<> one_way, Task<> other_way,
             Clock::duration patience = half_closed_time);

}  // namespace cordon::proxy
