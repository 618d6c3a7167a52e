#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <string_view>

// What a client says before its bytes are relayed. All of it is pure.
namespace cordon::proxy {

inline constexpr size_t max_handshake_bytes = size_t{64} * 1024;

/// A value, nothing while more bytes are needed, or why they are malformed.
template <class T>
using Parsed = std::expected<std::optional<T>, std::string_view>;

struct Destination {
  /// As the client spelled it, without brackets. It is not checked.
  std::string host;
  uint16_t port = 0;

  /// "host:port", with brackets around an IPv6 address.
  std::string text() const;
};

/// "host", "host:port" or "[address]:port". A `default_port` of 0 makes the port required.
std::optional<Destination> parse_authority(std::string_view text, uint16_t default_port);

/// A request for an http:// URL, to be sent on.
struct PlainRequest {
  std::string method;
  /// With its query.
  std::string path;
  std::string version;
  /// Whole lines, without Host and those that concern only the connection to the proxy.
  std::string headers;
  /// Nothing where the body is chunked.
  std::optional<uint64_t> body_bytes = 0;
};

struct Request {
  Destination destination;
  /// Nothing for a tunnel.
  std::optional<PlainRequest> plain;
  /// How many of the bytes it took.
  size_t size = 0;
};

/// CONNECT, or a request with a whole http:// URL. Whatever two parsers might frame differently is malformed.
Parsed<Request> parse_http_request(std::string_view bytes);

/// The head to send on, which asks to close the connection. For a further proxy, `proxy_headers` has whole
/// lines to add, and the URL stays whole.
std::string forwarded_head(const PlainRequest& request, const Destination& destination,
                           const std::optional<std::string>& proxy_headers);

struct Response {
  int status = 0;
  /// The same head, saying that the connection closes unless it is an interim one.
  std::string closing_head;
  size_t size = 0;
};

Parsed<Response> parse_http_response(std::string_view bytes);

inline constexpr char socks_version = 5;

struct SocksGreeting {
  bool offers_no_authentication = false;
  size_t size = 0;
};

Parsed<SocksGreeting> parse_socks_greeting(std::string_view bytes);

/// CONNECT alone: BIND and UDP ASSOCIATE are refused.
Parsed<Request> parse_socks_request(std::string_view bytes);

}  // namespace cordon::proxy
