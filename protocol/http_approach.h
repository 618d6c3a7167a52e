// Works out a client's address and the URL by which it knows this server, also behind a proxy.

#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "protocol/authority.h"

namespace cordon::protocol {

/// Checks a URL by which clients know the server, and gives it without "/mcp" or a slash at its end.
Result<std::string> base_url_of(std::string_view server_url);

/// How the server can be reached.
struct Frontage {
  /// The listening socket, such as "https://127.0.0.1:8765".
  std::string own_url;
  /// From base_url_of(), or empty.
  std::string public_url;
  bool trust_proxy_headers = false;

  /// `peer` is the address at the connection's other end.
  Approach approach_of(const HttpRequest& request, std::string_view peer) const;
};

}  // namespace cordon::protocol
