#include "protocol/http_connection.h"

#include "base/log.h"
#include "base/text.h"

namespace cordon::protocol {
namespace {

/// With this many pieces of output waiting, notifications are dropped.
constexpr size_t max_queued_pieces = 256;

}  // namespace

namespace asio = boost::asio;

namespace {

constexpr std::chrono::seconds linger_time{2};
/// How much of a pipelined request is read while the one before it is served.
constexpr size_t max_read_ahead = 64 * kib;
/// For all connections together. A small body is always taken, so that large ones hold no ordinary call up.
constexpr size_t max_bodies_bytes = 256 * mib;
constexpr size_t small_body_bytes = 64 * kib;

class HttpChannel : public Channel {
 public:
  HttpChannel(std::shared_ptr<Mailbox> mailbox, std::weak_ptr<HttpConnection> connection)
      : mailbox_(std::move(mailbox)), connection_(std::move(connection)) {}

  void name_session(const std::string& id) override {
    // Not posted: what the server's own thread posts can be overtaken by a worker's answer.
    if (const auto connection = connection_.lock()) connection->name_session(id);
  }

  void notify(std::string notification) override {
    mailbox_->post([weak = connection_, text = std::move(notification)]() mutable {
      if (const auto connection = weak.lock()) connection->send_notification(std::move(text));
    });
  }

  void finish(Ending ending, std::string answer) override {
    mailbox_->post([weak = connection_, ending, text = std::move(answer)]() mutable {
      if (const auto connection = weak.lock()) connection->send_answer(ending, std::move(text));
    });
  }

 private:
  std::shared_ptr<Mailbox> mailbox_;
  std::weak_ptr<HttpConnection> connection_;
};

}  // namespace

HttpConnection::HttpConnection(HttpContext& context, asio::posix::stream_descriptor socket,
                               std::optional<TlsSession> tls, std::string peer)
    : context_(context),
      timer_(socket.get_executor()),
      wire_(std::move(socket), std::move(tls), context.spool_folder),
      peer_(std::move(peer)) {}

void HttpConnection::start() {
  enter(Phase::head);
  read();
}

void HttpConnection::refuse(HttpResponse response) {
  if (!wire_.is_encrypted()) return respond_and_close(std::move(response));
  refusal_ = std::move(response);
  start();
}

void HttpConnection::respond_and_close(HttpResponse response) {
  last_request_ = true;
  respond(std::move(response));
}

void HttpConnection::wind_down() {
  last_request_ = true;
  if (phase_ != Phase::serving && phase_ != Phase::answering) close();
}

void HttpConnection::drop_if_revoked() {
  if (destination_.caller.revoked.stop_requested()) close();
}

bool HttpConnection::is_idle() {
  return phase_ == Phase::idle && !wire_.has_unread_bytes();
}

void HttpConnection::enter(Phase phase) {
  if (phase_ != Phase::idle) context_.last_activity = std::chrono::steady_clock::now();
  phase_ = phase;
  if (phase != Phase::body && phase != Phase::serving) count_body(0);
  switch (phase) {
    case Phase::idle:
      return set_deadline(context_.limits.idle_time);
    case Phase::head:
    case Phase::body:
      return set_deadline(time_to_send());
    case Phase::answering:
      return set_deadline(context_.limits.body_time);
    case Phase::lingering:
      return set_deadline(linger_time);
    case Phase::serving:
    case Phase::closed:
      return set_deadline(std::nullopt);
  }
}

std::chrono::milliseconds HttpConnection::time_to_send() const {
  const bool admitted = phase_ == Phase::body && destination_.pages == nullptr;
  return admitted ? context_.limits.body_time : context_.limits.header_time;
}

void HttpConnection::set_deadline(std::optional<std::chrono::milliseconds> time) {
  using Clock = asio::steady_timer::clock_type;
  timer_.expires_at(time ? Clock::now() + *time : Clock::time_point::max());
  if (!time) return;
  timer_.async_wait([self = shared_from_this()](const boost::system::error_code& error) {
    // A wait that had already ended cannot be cancelled, so look at the deadline that holds now.
    if (!error && self->timer_.expiry() <= Clock::now()) self->on_deadline();
  });
}

void HttpConnection::on_deadline() {
  const bool began = !input_.empty() || !parser_.request().method.empty();
  if ((phase_ != Phase::head && phase_ != Phase::body) || !began) return close();
  const bool head = phase_ == Phase::head;
  const std::chrono::duration<double> limit = time_to_send();
  respond_and_close(http_refusal(
      HttpStatus::request_timeout,
      fmt::format("The {} took longer than the limit of {} s", head ? "headers" : "body", limit.count())));
}

void HttpConnection::close() {
  if (phase_ == Phase::closed) return;
  enter(Phase::closed);
  wire_.close();
  gone_.request_stop();
  context_.on_closed(shared_from_this());
}

void HttpConnection::read() {
  if (reading_ || input_ended_ || phase_ == Phase::closed || input_.size() > max_read_ahead) return;
  reading_ = true;
  wire_.read(input_, [self = shared_from_this()](Wire::Read outcome) { self->on_read(outcome); });
}

void HttpConnection::on_read(Wire::Read outcome) {
  reading_ = false;
  if (phase_ == Phase::closed) return;
  if (outcome == Wire::Read::failed) return close();
  if (outcome == Wire::Read::not_tls) {
    return respond_and_close(http_refusal(HttpStatus::bad_request,
                                          "This port speaks HTTPS: use https:// in the URL. A token in this "
                                          "request has travelled unencrypted"));
  }
  input_ended_ = outcome == Wire::Read::ended;
  if (phase_ == Phase::lingering) input_.clear();
  if (phase_ == Phase::idle) enter(Phase::head);
  // For the TLS handshake.
  flush();
  advance();
}

void HttpConnection::advance() {
  if (phase_ == Phase::idle && !input_.empty()) enter(Phase::head);
  while (phase_ == Phase::head || phase_ == Phase::body) {
    auto complete = phase_ == Phase::head ? parser_.read_head(input_) : parser_.read_body(input_);
    if (!complete) return respond_and_close(std::move(complete.error()));
    if (exceeds_page_limit()) {
      return respond_and_close(http_refusal(
          HttpStatus::content_too_large,
          fmt::format("The body is larger than the limit of {} KiB", max_page_body_bytes / kib)));
    }
    count_body(parser_.request().body.size());
    if (body_bytes_ > small_body_bytes && context_.body_bytes > max_bodies_bytes) {
      std::string().swap(parser_.request().body);
      return respond_and_close(http_refusal(
          HttpStatus::service_unavailable,
          fmt::format("The requests under way have reached the limit of {} MiB. Try again shortly",
                      max_bodies_bytes / mib)));
    }
    if (!*complete) break;
    phase_ == Phase::head ? on_head() : serve();
  }
  if (input_ended_ && phase_ == Phase::serving) return probe();
  if (input_ended_ && phase_ != Phase::answering) return close();
  read();
}

/// A client that has stopped sending may have gone, or may be waiting for its answer. Only sending it
/// something tells which, and every answer starts with the same byte.
void HttpConnection::probe() {
  if (std::exchange(is_probed_, true)) return;
  if (streaming_) {
    wire_.queue(is_chunked() ? "3\r\n:\n\n\r\n" : ":\n\n");
  } else {
    wire_.queue("H");
    head_bytes_sent_ = 1;
  }
  flush();
  wire_.wait_for_reset([self = shared_from_this()] { self->close(); });
}

void HttpConnection::on_head() {
  if (refusal_) return respond_and_close(std::move(*refusal_));
  const HttpRequest& request = parser_.request();
  last_request_ |= !request.keep_alive;
  auto destination = context_.router.route(request, peer_);
  // An unread body would be taken for the next request, and only an admitted client may keep a connection.
  if (!destination) return respond_and_close(std::move(destination.error()));
  destination_ = std::move(*destination);
  if (!destination_.caller.name.empty()) stranger_since_.reset();
  last_request_ |= destination_.pages != nullptr;
  enter(Phase::body);
  if (request.header("expect") && !request.http_1_0 && !parser_.done()) {
    wire_.queue("HTTP/1.1 100 Continue\r\n\r\n");
    flush();
  }
}

bool HttpConnection::exceeds_page_limit() {
  if (destination_.pages == nullptr) return false;
  const HttpRequest& request = parser_.request();
  const size_t declared = parse_integer<size_t>(request.header("content-length").value_or("")).value_or(0);
  return std::max(declared, request.body.size()) > max_page_body_bytes;
}

void HttpConnection::count_body(size_t bytes) {
  context_.body_bytes = context_.body_bytes - body_bytes_ + bytes;
  body_bytes_ = bytes;
}

void HttpConnection::serve_by(Pages& pages) {
  const auto done = [mailbox = context_.mailbox, weak = weak_from_this()](HttpResponse response) {
    mailbox->post([weak, response = std::move(response)]() mutable {
      if (const auto connection = weak.lock()) connection->send_response(std::move(response));
    });
  };
  try {
    pages.serve(parser_.request(), destination_.approach, done);
  } catch (const std::exception& exception) {
    log::error("{} failed: {}", parser_.request().path(), exception.what());
    done(http_refusal(HttpStatus::internal_server_error, "Internal error"));
  }
}

void HttpConnection::send_response(HttpResponse response) {
  if (phase_ == Phase::serving) respond(std::move(response));
}

void HttpConnection::serve() {
  enter(Phase::serving);
  if (destination_.pages != nullptr) return serve_by(*destination_.pages);
  is_owing_ = true;
  const std::string body = std::move(parser_.request().body);
  Delivery delivery = delivery_of(parser_.request(), destination_);
  gone_ = std::stop_source();
  delivery.gone = gone_.get_token();
  delivery.answers_pile_up = false;
  context_.dispatchers.at(destination_.approach.endpoint)
      .receive(body, delivery, std::make_shared<HttpChannel>(context_.mailbox, weak_from_this()));
}

void HttpConnection::send_notification(std::string notification) {
  if (phase_ != Phase::serving || wire_.queued_pieces() >= max_queued_pieces) return;
  if (!accepted_forms(parser_.request()).event_stream) return;
  open_stream();
  send_event(std::move(notification));
  flush();
}

void HttpConnection::send_answer(Ending ending, std::string answer) {
  if (phase_ != Phase::serving) return;
  gone_ = std::stop_source(std::nostopstate);
  // A request must get JSON or a stream, and only a stream can end without an answer.
  const AcceptedForms forms = accepted_forms(parser_.request());
  if ((ending == Ending::cancelled && forms.event_stream) || (ending == Ending::answered && !forms.json)) {
    open_stream();
  }
  if (!streaming_) return respond({.status = status_of(ending), .body = std::move(answer)});
  if (!answer.empty()) send_event(std::move(answer));
  wire_.queue(is_chunked() ? "0\r\n\r\n" : "");
  enter(Phase::answering);
  flush();
}

void HttpConnection::respond(HttpResponse response) {
  describe_body(response);
  queue_head(response.status, std::move(response.headers));
  if (parser_.request().method != "HEAD") wire_.queue(std::move(response.body));
  enter(Phase::answering);
  flush();
}

void HttpConnection::open_stream() {
  if (std::exchange(streaming_, true)) return;
  // nginx would otherwise hold the events back until its buffer is full.
  HttpHeaders headers{{"Content-Type", "text/event-stream"}, {"X-Accel-Buffering", "no"}};
  if (is_chunked()) headers.emplace_back("Transfer-Encoding", "chunked");
  queue_head(HttpStatus::ok, std::move(headers));
}

void HttpConnection::send_event(std::string message) {
  constexpr std::string_view before = "event: message\ndata: ";
  constexpr std::string_view after = "\n\n";
  const size_t size = before.size() + message.size() + after.size();
  wire_.queue(is_chunked() ? fmt::format("{:x}\r\n{}", size, before) : std::string(before));
  wire_.queue(std::move(message));
  wire_.queue(fmt::format("{}{}", after, is_chunked() ? "\r\n" : ""));
}

void HttpConnection::queue_head(HttpStatus status, HttpHeaders headers) {
  if (Router& router = context_.router; destination_.pages == nullptr && parser_.request().header("origin")) {
    for (auto& header : router.access.cors_headers(parser_.request(), router.credentials.required())) {
      headers.push_back(std::move(header));
    }
  }
  if (!new_session_.empty()) headers.emplace_back("Mcp-Session-Id", std::exchange(new_session_, ""));
  last_request_ |= context_.is_draining;
  if (last_request_) headers.emplace_back("Connection", "close");
  wire_.queue(format_head(status, headers).substr(std::exchange(head_bytes_sent_, 0)));
}

void HttpConnection::flush() {
  if (phase_ == Phase::answering && last_request_) wire_.end_output();
  wire_.flush([self = shared_from_this()](bool sent) { self->on_written(sent); });
}

void HttpConnection::on_written(bool sent) {
  if (!sent || phase_ == Phase::closed) return close();
  if (phase_ == Phase::answering) after_answer();
}

void HttpConnection::after_answer() {
  streaming_ = false;
  is_owing_ = false;
  parser_.reset();
  destination_ = {};
  if (last_request_) {
    wire_.shut_down();
    input_.clear();
  }
  enter(last_request_ ? Phase::lingering : Phase::idle);
  advance();
}

}  // namespace cordon::protocol
