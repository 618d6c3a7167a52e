// Reads requests from one HTTP client and writes their answers, within limits of time and size. Only the HTTP
// server may include this, since it brings in Asio.

#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "protocol/channel.h"
#include "protocol/http_message.h"
#include "protocol/http_routes.h"
#include "protocol/http_wire.h"
#include "protocol/serve.h"

namespace cordon::protocol {

/// Carries work from any thread to the server's thread, for as long as there is one.
class Mailbox {
 public:
  explicit Mailbox(boost::asio::io_context& loop) : loop_(&loop) {}

  void post(std::function<void()> work) {
    const std::lock_guard lock(mutex_);
    if (loop_ != nullptr) boost::asio::post(*loop_, std::move(work));
  }

  void close() {
    const std::lock_guard lock(mutex_);
    loop_ = nullptr;
  }

 private:
  std::mutex mutex_;
  boost::asio::io_context* loop_;
};

class HttpConnection;

/// What the connections of one server share.
struct HttpContext {
  Router router;
  HttpLimits limits;
  std::string spool_folder;
  /// By the endpoint's path.
  std::map<std::string, Dispatcher> dispatchers;
  std::shared_ptr<Mailbox> mailbox;
  std::function<void(const std::shared_ptr<HttpConnection>&)> on_closed;
  /// When a connection last began or ended a step of a request.
  std::chrono::steady_clock::time_point last_activity = std::chrono::steady_clock::now();
  /// The total size of the bodies that are being read or served.
  size_t body_bytes = 0;
  /// From SIGTERM on. Each answer then closes its connection.
  bool is_draining = false;
};

/// One client's socket, serving a request at a time. It keeps reading while a request is served, which is how
/// it sees the client hang up. Use it on the server's thread only.
class HttpConnection : public std::enable_shared_from_this<HttpConnection> {
 public:
  HttpConnection(HttpContext& context, boost::asio::posix::stream_descriptor socket,
                 std::optional<TlsSession> tls, std::string peer);

  void start();
  /// Instead of start(), this refuses the client.
  void refuse(HttpResponse response);
  /// Closes it now, or after the answer that it owes.
  void wind_down();
  /// Drops the request that is under way if its caller has lost its access.
  void drop_if_revoked();
  /// Between requests, with no byte of the next one waiting.
  bool is_idle();
  /// Whether it has taken an MCP request whose answer has not yet left.
  bool owes_answer() const { return is_owing_; }
  /// When it was accepted, for as long as it has shown no valid token.
  std::optional<std::chrono::steady_clock::time_point> stranger_since() const { return stranger_since_; }
  void close();

  /// The next response carries this Mcp-Session-Id.
  void name_session(std::string id) { new_session_ = std::move(id); }
  void send_notification(std::string notification);
  void send_answer(Ending ending, std::string answer);
  void send_response(HttpResponse response);

 private:
  enum class Phase {
    idle,
    head,
    body,
    /// The dispatcher has the request.
    serving,
    /// The whole answer is queued.
    answering,
    /// Dropping what the client still sends: closing with unread input could destroy the answer in transit.
    lingering,
    closed,
  };

  void enter(Phase phase);
  void set_deadline(std::optional<std::chrono::milliseconds> time);
  void on_deadline();
  std::chrono::milliseconds time_to_send() const;

  void read();
  void on_read(Wire::Read outcome);
  void advance();
  void probe();
  void on_head();
  void serve();
  void serve_by(Pages& pages);
  bool exceeds_page_limit();
  void count_body(size_t bytes);

  void respond(HttpResponse response);
  void respond_and_close(HttpResponse response);
  /// HTTP/1.0, which nginx speaks by default, has no chunks. There a stream ends with its connection.
  bool is_chunked() { return !parser_.request().http_1_0; }
  void open_stream();
  void send_event(std::string message);
  void queue_head(HttpStatus status, HttpHeaders headers);
  void flush();
  void on_written(bool sent);
  void after_answer();

  HttpContext& context_;
  boost::asio::steady_timer timer_;
  Wire wire_;
  std::string peer_;
  std::optional<std::chrono::steady_clock::time_point> stranger_since_ = std::chrono::steady_clock::now();
  Phase phase_ = Phase::head;

  std::string input_;
  bool reading_ = false;
  bool input_ended_ = false;
  HttpParser parser_;
  /// Its share of HttpContext::body_bytes.
  size_t body_bytes_ = 0;
  Destination destination_;
  /// Set by refuse(): the answer to the first request, whatever that asks.
  std::optional<HttpResponse> refusal_;

  /// Of the request that is being served.
  std::stop_source gone_{std::nostopstate};
  bool is_owing_ = false;
  bool is_probed_ = false;
  /// How much of the next head the probe was.
  size_t head_bytes_sent_ = 0;
  std::string new_session_;
  bool streaming_ = false;
  bool last_request_ = false;
};

}  // namespace cordon::protocol
