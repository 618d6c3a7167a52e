// HTTP requests and responses as plain values, with their parser and their wire form. Beast does the parsing,
// and stays out of this header.

#pragma once

#include <cstddef>
#include <expected>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "protocol/jsonrpc.h"

namespace cordon::protocol {

using HttpHeaders = std::vector<std::pair<std::string, std::string>>;

struct HttpRequest {
  std::string method;
  std::string target;
  bool http_1_0 = false;
  bool keep_alive = false;
  /// Names are in lower case.
  HttpHeaders headers;
  std::string body;

  /// Repeated headers are joined with commas, so that no check can read one while a proxy read the other.
  std::optional<std::string> header(std::string_view lower_case_name) const;
  /// The target's path, still encoded, without a slash at its end.
  std::string path() const;
};

enum class HttpStatus {
  ok = 200,
  created = 201,
  accepted = 202,
  no_content = 204,
  found = 302,
  see_other = 303,
  bad_request = 400,
  unauthorized = 401,
  forbidden = 403,
  not_found = 404,
  method_not_allowed = 405,
  not_acceptable = 406,
  request_timeout = 408,
  content_too_large = 413,
  unsupported_media_type = 415,
  expectation_failed = 417,
  too_many_requests = 429,
  header_fields_too_large = 431,
  internal_server_error = 500,
  service_unavailable = 503,
};

struct HttpResponse {
  HttpStatus status = HttpStatus::ok;
  HttpHeaders headers;
  /// JSON, unless `headers` has a Content-Type.
  std::string body;
};

/// A response whose body is a JSON-RPC error with no id.
HttpResponse http_refusal(HttpStatus status, std::string message, HttpHeaders headers = {});

/// The status line and the headers, with the empty line that ends them. A line end in a value is encoded.
std::string format_head(HttpStatus status, const HttpHeaders& headers);

/// Adds the headers that describe the response's body.
void describe_body(HttpResponse& response);

inline constexpr size_t max_http_head_bytes = 32 * kib;

/// Reads one HTTP/1 request from bytes that arrive in any pieces. It does no I/O.
class HttpParser {
 public:
  HttpParser();
  HttpParser(const HttpParser&) = delete;
  HttpParser& operator=(const HttpParser&) = delete;
  ~HttpParser();

  /// Each takes from the front of `input` what belongs to the head, or to the body, and tells whether that
  /// part is complete. After a refusal the connection must be closed.
  std::expected<bool, HttpResponse> read_head(std::string& input);
  std::expected<bool, HttpResponse> read_body(std::string& input);

  /// Whether the whole request has been read.
  bool done() const;
  HttpRequest& request();
  /// Gets ready for the next request.
  void reset();

 private:
  class Beast;
  std::unique_ptr<Beast> beast_;
};

}  // namespace cordon::protocol
