// What a client says first, other than in HTTP: SOCKS5, and the hello of TLS.

#pragma once

#include <expected>
#include <optional>
#include <string>
#include <string_view>

#include "policy/hosts.h"

namespace cordon::proxy {

/// A value, nothing while more bytes are needed, or why they are malformed.
template <class T>
using Parsed = std::expected<std::optional<T>, std::string_view>;

inline constexpr char socks_version = 5;

struct SocksGreeting {
  bool offers_no_authentication = false;
  size_t size = 0;
};

Parsed<SocksGreeting> parse_socks_greeting(std::string_view bytes);

struct SocksRequest {
  policy::Destination destination;
  size_t size = 0;
};

/// CONNECT alone: BIND and UDP ASSOCIATE are refused.
Parsed<SocksRequest> parse_socks_request(std::string_view bytes);

/// Whether a stream that starts with these bytes may be TLS. It takes one byte to say no, and two for yes.
bool may_be_tls(std::string_view bytes);

/// The server's name in a ClientHello, in the form of policy::parse_host(). Empty where it has none.
Parsed<std::string> parse_server_name(std::string_view bytes);

}  // namespace cordon::proxy
