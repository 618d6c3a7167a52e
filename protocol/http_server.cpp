// The HTTP transport: listens, accepts connections within their limit, and runs the loop that serves them.

#include <sys/socket.h>

#include <algorithm>
#include <list>
#include <set>
#include <utility>

#include <boost/asio/executor_work_guard.hpp>

#include "base/log.h"
#include "protocol/http_connection.h"
#include "protocol/http_monitoring.h"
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
constexpr std::chrono::milliseconds revocation_interval{1000};
constexpr std::chrono::milliseconds drain_interval{10};

class HttpServer {
 public:
  HttpServer(Service& service, Router router, const HttpOptions& options,
             std::optional<TlsCertificate> certificate, Fd listener, Fd signals)
      : listener_(loop_, listener.release()),
        signals_(loop_, signals.release()),
        pause_(loop_),
        certificate_(std::move(certificate)),
        context_{.router = std::move(router),
                 .limits = options.limits,
                 .spool_folder = options.spool_folder,
                 .mailbox = std::make_shared<Mailbox>(loop_),
                 .on_closed = [this](const auto& connection) { connections_.erase(connection); }} {
    context_.dispatchers.try_emplace(std::string(mcp_path), service);
    for (const auto& [name, named] : options.named_services) {
      context_.router.endpoints.push_back(fmt::format("{}/{}", mcp_path, name));
      context_.dispatchers.try_emplace(context_.router.endpoints.back(), *named);
    }
    if (options.monitor != nullptr) {
      context_.router.monitoring =
          &monitoring_.emplace(*options.monitor, context_.router.credentials, context_.is_draining);
    }
  }

  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer() { context_.mailbox->close(); }

  void run(const HttpOptions& options) {
    if (options.heartbeat) every(options.heartbeat->interval, options.heartbeat->beat);
    if (options.idle_exit) {
      every(std::min(options.idle_exit->after / 4, revocation_interval),
            [this, rule = *options.idle_exit] { stop_if_idle(rule); });
    }
    if (!options.authorities.empty()) every(revocation_interval, [this] { watch_revocations(); });
    signals_.async_wait(Descriptor::wait_read, [this, &options](const boost::system::error_code&) {
      take_lone_sigterm() ? drain(options) : stop();
    });
    accept_next();
    loop_.run();
    deliver_last_answers();
  }

 private:
  /// Ends the loop, unless that is already delivering the last answers.
  void stop() {
    if (!std::exchange(has_stopped_, true)) loop_.stop();
  }

  bool owes_answers() const { return std::ranges::any_of(connections_, &HttpConnection::owes_answer); }

  /// Lets the requests under way end. It goes on listening, since probes, cancellations and answers to
  /// questions come on new connections.
  void drain(const HttpOptions& options) {
    if (has_stopped_ || options.drain_time.count() == 0 || !owes_answers()) return stop();
    context_.is_draining = true;
    for (auto& [path, dispatcher] : context_.dispatchers) dispatcher.drain();
    // A service manager's socket outlives this process, so new clients can wait there for the next one.
    if (options.listener) stop_listening();
    log::info("stopping once the calls under way have ended, in at most {} s. Signal again to stop now",
              std::chrono::duration<double>(options.drain_time).count());
    signals_.async_wait(Descriptor::wait_read, [this](const boost::system::error_code&) {
      if (!has_stopped_) log::warning("a second signal came, so the calls under way are cut short");
      stop();
    });
    every(drain_interval, [this, deadline = std::chrono::steady_clock::now() + options.drain_time] {
      if (!owes_answers()) return stop();
      if (std::chrono::steady_clock::now() < deadline) return;
      log::warning("--drain-timeout has passed, so the calls under way are cut short");
      stop();
    });
  }

  void stop_listening() {
    listener_.close();
    for (const auto& connection : std::set(connections_)) connection->wind_down();
  }

  void every(std::chrono::milliseconds interval, std::function<void()> work) {
    repeat(tickers_.emplace_back(loop_), std::max(interval, std::chrono::milliseconds(1)), std::move(work));
  }

  void repeat(asio::steady_timer& timer, std::chrono::milliseconds interval, std::function<void()> work) {
    timer.expires_after(interval);
    timer.async_wait([=, this, &timer, work = std::move(work)](const boost::system::error_code& error) {
      if (error || has_stopped_) return;
      work();
      repeat(timer, interval, work);
    });
  }

  void watch_revocations() {
    context_.router.credentials.notice_revocations();
    for (const auto& connection : std::set(connections_)) connection->drop_if_revoked();
  }

  void stop_if_idle(const IdleExit& rule) {
    const auto now = std::chrono::steady_clock::now();
    const auto is_quiet = [this] { return std::ranges::all_of(connections_, &HttpConnection::is_idle); };
    const auto has_pending = [](const auto& entry) { return entry.second.has_pending(); };
    if (std::ranges::any_of(context_.dispatchers, has_pending) || (rule.is_busy && rule.is_busy()) ||
        !is_quiet()) {
      context_.last_activity = now;
    }
    if (now - context_.last_activity < rule.after) return;
    // A read may have taken a request's bytes while its handler has yet to run. Posting puts this check after
    // that handler.
    context_.mailbox->post([this, is_quiet, seen = context_.last_activity] {
      if (is_quiet() && context_.last_activity == seen) stop();
    });
  }

  // Asio's own accept leaves out close-on-exec.
  void accept_next() {
    if (!listener_.is_open()) return;
    const auto again = [this](const boost::system::error_code&) { accept_next(); };
    Fd socket(::accept4(listener_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!socket && errno == EAGAIN) return listener_.async_wait(Descriptor::wait_read, again);
    if (!socket && errno != ECONNABORTED) {
      const Error cause = system_error(errno, "cannot accept a connection");
      if (!std::exchange(accept_is_failing_, true)) log::warning("{}", cause.message);
      pause_.expires_after(accept_pause);
      return pause_.async_wait(again);
    }
    accept_is_failing_ = false;
    if (socket) admit(std::move(socket));
    context_.mailbox->post([this] { accept_next(); });
  }

  void admit(Fd socket) {
    const Result<SocketAddress> peer = peer_address(socket.get());
    if (peer && connections_.size() >= context_.limits.connections) displace_stranger();
    if (!peer || connections_.size() >= context_.limits.connections + refusal_slots) return;
    std::optional<HttpResponse> refusal = check_connection(socket.get());
    std::optional<TlsSession> tls;
    if (certificate_) {
      Result<TlsSession> session = certificate_->start_session();
      if (!session) return log::error("{}", session.error().message);
      tls = std::move(*session);
    }

    Descriptor stream(loop_);
    boost::system::error_code error;
    if (stream.assign(socket.get(), error)) return;
    socket.release();
    const auto connection =
        std::make_shared<HttpConnection>(context_, std::move(stream), std::move(tls), peer->ip());
    connections_.insert(connection);
    refusal ? connection->refuse(std::move(*refusal)) : connection->start();
  }

  /// Closes the oldest connection that has shown no valid token. Otherwise anyone could shut out real callers
  /// by holding every connection open.
  void displace_stranger() {
    if (!context_.router.credentials.required()) return;
    std::shared_ptr<HttpConnection> oldest;
    for (const auto& connection : connections_) {
      const auto since = connection->stranger_since();
      if (since && (!oldest || since < oldest->stranger_since())) oldest = connection;
    }
    if (oldest) oldest->close();
  }

  std::optional<HttpResponse> check_connection(int socket) {
    if (connections_.size() >= context_.limits.connections) {
      return http_refusal(HttpStatus::service_unavailable,
                          fmt::format("The limit of {} connections is reached", context_.limits.connections),
                          {{"Retry-After", "1"}});
    }
    if (context_.router.credentials.required()) return std::nullopt;
    const Result<> same_user = check_same_user(socket);
    if (same_user) return std::nullopt;
    log::debug("refused a connection: {}", same_user.error().message);
    return http_refusal(HttpStatus::forbidden,
                        fmt::format("Without a token this server admits only its own user, and {}",
                                    same_user.error().message));
  }

  void deliver_last_answers() {
    stop_listening();
    for (auto& [path, dispatcher] : context_.dispatchers) dispatcher.stop_all();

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
  bool accept_is_failing_ = false;
  bool has_stopped_ = false;
  std::list<asio::steady_timer> tickers_;
  std::optional<TlsCertificate> certificate_;
  HttpContext context_;
  std::optional<MonitoringPages> monitoring_;
  std::set<std::shared_ptr<HttpConnection>> connections_;
};

/// Without a token, nothing but this machine may be able to reach the server.
Result<> check_private(const SocketAddress& address, const std::string& public_url) {
  constexpr std::string_view remedy = "make a token with `cordon token create` or set --auth-token";
  if (!address.is_loopback()) {
    return fail(Code::invalid_argument,
                "{} is not a loopback address, so anyone who can reach it could run commands; {}, or listen "
                "on 127.0.0.1",
                address.host(), remedy);
  }
  if (public_url.empty() || is_loopback_url(public_url)) return {};
  return fail(Code::invalid_argument, "anyone who can reach {} could run commands; {}", public_url, remedy);
}

}  // namespace

Result<> serve_http(Service& service, const HttpOptions& options) {
  HttpAccess access = TRY(HttpAccess::create(options.allowed_origins));
  Credentials credentials = TRY(Credentials::create(options.auth_token, options.authorities));
  if (!options.metrics_token.empty()) TRY(credentials.admit_to_metrics(options.metrics_token));
  Frontage frontage{.trust_proxy_headers = options.trust_proxy_headers};
  if (!options.server_url.empty()) frontage.public_url = TRY(base_url_of(options.server_url));
  std::optional<TlsCertificate> certificate;
  if (!options.tls_cert.empty() || !options.tls_key.empty()) {
    certificate = TRY(TlsCertificate::load(options.tls_cert, options.tls_key));
  }

  Fd listener;
  if (options.listener) listener = TRY(adopt_listener(*options.listener));
  const SocketAddress wanted =
      TRY(listener ? local_address(listener.get()) : resolve_address(options.host, options.port));
  if (!credentials.required()) TRY(check_private(wanted, frontage.public_url));
  const int signalled = TRY(watch_stop_signals());
  Fd own_signalled = TRY(duplicate(signalled));
  if (!listener) listener = TRY(listen_on(wanted));
  const SocketAddress bound = TRY(local_address(listener.get()));
  frontage.own_url = fmt::format("{}://{}:{}", certificate ? "https" : "http", bound.host(), bound.port());
  if (!certificate && !bound.is_loopback()) {
    log::warning(
        "{} is plain HTTP beyond loopback, so the network can read tokens and code. Set --tls-cert and "
        "--tls-key, unless only a proxy of yours can reach it",
        bound.host());
  }

  try {
    HttpServer server(service, {service.identity(), std::move(access), std::move(credentials), frontage},
                      options, std::move(certificate), std::move(listener), std::move(own_signalled));
    if (options.on_listening) options.on_listening(frontage.own_url + std::string(mcp_path));
    server.run(options);
  } catch (const boost::system::system_error& error) {
    return fail(Code::internal_error, "the HTTP server failed: {}", error.what());
  }
  return {};
}

}  // namespace cordon::protocol
