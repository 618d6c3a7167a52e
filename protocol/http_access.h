// Keeps web pages and proxies from using the HTTP endpoint without leave, by Origin, Host and CORS.

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "protocol/http_message.h"

namespace cordon::protocol {

/// Which web pages and hosts may use the HTTP endpoint, as far as a request's head can tell. It does no I/O.
class HttpAccess {
 public:
  /// Fails on an origin that no request could ever match.
  static Result<HttpAccess> create(const std::vector<std::string>& allowed_origins);

  /// Checks Origin and, where no token is needed, Host and the marks that proxies leave.
  std::optional<HttpResponse> check_source(const HttpRequest& request, bool needs_token) const;

  /// The headers that let the request's web page read the response. Empty where it may not.
  HttpHeaders cors_headers(const HttpRequest& request, bool needs_token) const;

 private:
  std::vector<std::string> allowed_origins_;
};

/// Whether the URL's host is localhost or a loopback address.
bool is_loopback_url(std::string_view url);

}  // namespace cordon::protocol
