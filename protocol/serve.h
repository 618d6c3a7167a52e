// Serves a Service on stdio or over HTTP. This and service.h are where to start reading.

#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "protocol/authority.h"
#include "protocol/service.h"

namespace cordon::protocol {

/// Newest first.
std::span<const std::string_view> supported_versions();

/// Serves newline-delimited JSON-RPC on stdin and stdout until EOF, SIGINT, SIGTERM or SIGHUP.
Result<> serve_stdio(Service& service);

struct HttpLimits {
  size_t connections = 1024;
  /// To send a request's head, from its first byte or from connecting. That includes a TLS handshake.
  std::chrono::milliseconds header_time = std::chrono::seconds(10);
  /// To send a request's body, and to take an answer.
  std::chrono::milliseconds body_time = std::chrono::seconds(120);
  /// Between requests. Long, so that the client closes first and no request crosses our close.
  std::chrono::milliseconds idle_time = std::chrono::minutes(5);
};

/// Shows that the transport's loop is alive.
struct Heartbeat {
  std::chrono::milliseconds interval{};
  /// Runs on the loop.
  std::function<void()> beat;
};

/// Ends the server once no request has been under way, and `is_busy` has been false, for this long.
struct IdleExit {
  std::chrono::milliseconds after{};
  /// Optional. Polled on the transport's loop.
  std::function<bool()> is_busy;
};

/// Answers for /readyz and /metrics. Its functions run on the transport's loop and must not block. Each calls
/// `done` once, from any thread.
class Monitor {
 public:
  virtual ~Monitor() = default;

  /// Whether calls can be served. Anyone can have this called, as often as they like.
  virtual void check_ready(std::function<void(bool)> done) = 0;
  /// In Prometheus's text format.
  virtual void read_metrics(uint64_t wrong_tokens, std::function<void(Result<std::string>)> done) = 0;
};

struct HttpOptions {
  std::string host = "127.0.0.1";
  /// 0 takes any free port.
  uint16_t port = 8765;
  /// The token of the caller "token:default", or empty.
  std::string auth_token;
  /// Origins admitted besides the loopback ones, such as "https://app.example".
  std::vector<std::string> allowed_origins;
  /// More services, each at /mcp/NAME. A name is a word in lower case.
  std::map<std::string, Service*> named_services;
  /// Called once the socket listens, with the endpoint's URL.
  std::function<void(const std::string& url)> on_listening;
  HttpLimits limits;
  /// Where answers wait, in unnamed files, while many are unread.
  std::string spool_folder;

  /// Asked in turn about a token that is not `auth_token`. With no token and no authority in force, the
  /// server listens on loopback only and admits only its own user.
  std::vector<std::shared_ptr<Authority>> authorities;
  /// How clients know the server, such as "https://cordon.example". If empty, each request tells.
  std::string server_url;
  /// Whether X-Forwarded-For, -Proto, -Host and Forwarded count.
  bool trust_proxy_headers = false;
  /// PEM files. With both, the server speaks TLS only.
  std::string tls_cert;
  std::string tls_key;
  /// A listening TCP socket to serve in place of `host` and `port`. It stays its owner's to close.
  std::optional<int> listener;
  std::optional<Heartbeat> heartbeat;
  std::optional<IdleExit> idle_exit;
  /// With one, the server also has /healthz, /readyz and /metrics.
  Monitor* monitor = nullptr;
  /// Opens /metrics and nothing else. May be empty.
  std::string metrics_token;
  /// After SIGTERM, how long the requests under way may go on. New ones are refused meanwhile.
  std::chrono::milliseconds drain_time{};
};

/// Serves Streamable HTTP at /mcp until SIGINT, SIGHUP, the idle exit, or the end of the drain that SIGTERM
/// starts. A second signal ends the drain.
Result<> serve_http(Service& service, const HttpOptions& options);

}  // namespace cordon::protocol
