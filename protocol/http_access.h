#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "protocol/http_message.h"

namespace cordon::protocol {

/// Who may use the HTTP endpoint, as far as a request's head can tell. It does no I/O.
class HttpAccess {
 public:
  /// An empty token means none. Fails on a token or an origin that no request could ever match.
  static Result<HttpAccess> create(std::string token, const std::vector<std::string>& allowed_origins);

  bool requires_token() const { return !token_.empty(); }

  /// The checks for every path: Origin and, without a token, Host and the marks that proxies leave.
  std::optional<HttpResponse> check_source(const HttpRequest& request) const;
  std::optional<HttpResponse> check_credentials(const HttpRequest& request) const;

  /// The headers that let the request's web page read the response. Empty where it may not.
  HttpHeaders cors_headers(const HttpRequest& request) const;

 private:
  std::string token_;
  std::vector<std::string> allowed_origins_;
};

}  // namespace cordon::protocol
