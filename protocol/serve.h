#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "protocol/service.h"

namespace cordon::protocol {

/// Newest first.
std::span<const std::string_view> supported_versions();

/// Serves newline-delimited JSON-RPC on stdin and stdout until EOF, SIGINT, SIGTERM or SIGHUP.
Result<> serve_stdio(Service& service);

struct HttpLimits {
  size_t connections = 1024;
  /// To send a request's head, from its first byte or from connecting.
  std::chrono::milliseconds header_time = std::chrono::seconds(10);
  /// To send a request's body, and to take an answer.
  std::chrono::milliseconds body_time = std::chrono::seconds(120);
  /// Between requests. Long, so that the client closes first and no request crosses our close.
  std::chrono::milliseconds idle_time = std::chrono::minutes(5);
};

struct HttpOptions {
  std::string host = "127.0.0.1";
  /// 0 takes any free port.
  uint16_t port = 8765;
  /// The bearer token. Without one the server listens on loopback only and admits only its own user.
  std::string auth_token;
  /// Origins admitted besides the loopback ones, such as "https://app.example".
  std::vector<std::string> allowed_origins;
  /// Called once the socket listens, with the endpoint's URL.
  std::function<void(const std::string& url)> on_listening;
  HttpLimits limits;
};

/// Serves Streamable HTTP at /mcp until SIGINT, SIGTERM or SIGHUP.
Result<> serve_http(Service& service, const HttpOptions& options);

}  // namespace cordon::protocol
