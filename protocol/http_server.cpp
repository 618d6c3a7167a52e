#include <sys/socket.h>

#include <set>

#include <boost/asio/executor_work_guard.hpp>

#include "base/log.h"
#include "protocol/http_connection.h"
#include "protocol/peer_user.h"
#include "protocol/serve.h"
#include "protocol/sockets.h"
#include "protocol/stop_signals.h"

namespace cordon::protocol {

namespace asio = boost::asio;

namespace {

using Descriptor = asio::posix::stream_descriptor;

/// How long to leave connections in the kernel's queue when descriptors or memory have run out.
constexpr std::chrono::milliseconds accept_pause{100};
/// Connections past the limit that are kept just long enough to be told so.
constexpr size_t refusal_slots = 64;

class HttpServer {
 public:
  HttpServer(Service& service, HttpAccess access, const HttpLimits& limits, Fd listener, Fd signals)
      : listener_(loop_, listener.release()),
        signals_(loop_, signals.release()),
        pause_(loop_),
        context_{.identity = service.identity(),
                 .access = std::move(access),
                 .limits = limits,
                 .dispatcher = Dispatcher(service),
                 .mailbox = std::make_shared<Mailbox>(loop_),
                 .on_closed = [this](const auto& connection) { connections_.erase(connection); }} {}

  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer() { context_.mailbox->close(); }

  void run() {
    signals_.async_wait(Descriptor::wait_read, [this](const boost::system::error_code&) { loop_.stop(); });
    accept_next();
    loop_.run();
    deliver_last_answers();
  }

 private:
  // Asio's own accept leaves out close-on-exec.
  void accept_next() {
    if (!listener_.is_open()) return;
    const auto again = [this](const boost::system::error_code&) { accept_next(); };
    Fd socket(::accept4(listener_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!socket && errno == EAGAIN) return listener_.async_wait(Descriptor::wait_read, again);
    if (!socket && errno != ECONNABORTED) {
      log::debug("{}", system_error(errno, "cannot accept a connection").message);
      pause_.expires_after(accept_pause);
      return pause_.async_wait(again);
    }
    if (socket) admit(std::move(socket));
    context_.mailbox->post([this] { accept_next(); });
  }

  void admit(Fd socket) {
    const Result<SocketAddress> peer = peer_address(socket.get());
    if (!peer || connections_.size() >= context_.limits.connections + refusal_slots) return;
    std::optional<HttpResponse> refusal = check_connection(socket.get());

    Descriptor stream(loop_);
    boost::system::error_code error;
    if (stream.assign(socket.get(), error)) return;
    socket.release();
    const auto connection = std::make_shared<HttpConnection>(context_, std::move(stream), peer->host());
    connections_.insert(connection);
    refusal ? connection->respond_and_close(std::move(*refusal)) : connection->start();
  }

  std::optional<HttpResponse> check_connection(int socket) const {
    if (connections_.size() >= context_.limits.connections) {
      return http_refusal(HttpStatus::service_unavailable,
                          fmt::format("The limit of {} connections is reached", context_.limits.connections),
                          {{"Retry-After", "1"}});
    }
    if (context_.access.requires_token()) return std::nullopt;
    const Result<> same_user = check_same_user(socket);
    if (same_user) return std::nullopt;
    log::debug("refused a connection: {}", same_user.error().message);
    return http_refusal(HttpStatus::forbidden,
                        fmt::format("Without --auth-token this server admits only its own user, and {}",
                                    same_user.error().message));
  }

  void deliver_last_answers() {
    listener_.close();
    for (const auto& connection : std::set(connections_)) connection->wind_down();
    context_.dispatcher.stop_all();

    loop_.restart();
    const auto keep_running = asio::make_work_guard(loop_);
    const auto deadline = std::chrono::steady_clock::now() + stop_timeout;
    while (!connections_.empty() && loop_.run_one_until(deadline) > 0) {
    }
  }

  asio::io_context loop_{1};
  Descriptor listener_;
  Descriptor signals_;
  asio::steady_timer pause_;
  HttpContext context_;
  std::set<std::shared_ptr<HttpConnection>> connections_;
};

}  // namespace

Result<> serve_http(Service& service, const HttpOptions& options) {
  HttpAccess access = TRY(HttpAccess::create(options.auth_token, options.allowed_origins));
  const SocketAddress wanted = TRY(resolve_address(options.host, options.port));
  if (!access.requires_token() && !wanted.is_loopback()) {
    return fail(Code::invalid_argument,
                "{} is not a loopback address, so anyone who can reach it could run commands; set "
                "--auth-token, or listen on 127.0.0.1",
                wanted.host());
  }
  StopSignals signals;
  const int signalled = TRY(signals.watch());
  Fd own_signalled = TRY(duplicate(signalled));
  Fd listener = TRY(listen_on(wanted));
  const SocketAddress bound = TRY(local_address(listener.get()));

  try {
    HttpServer server(service, std::move(access), options.limits, std::move(listener),
                      std::move(own_signalled));
    if (options.on_listening) {
      options.on_listening(fmt::format("http://{}:{}{}", bound.host(), bound.port(), mcp_path));
    }
    server.run();
  } catch (const boost::system::system_error& error) {
    return fail(Code::internal_error, "the HTTP server failed: {}", error.what());
  }
  return {};
}

}  // namespace cordon::protocol
