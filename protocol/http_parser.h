#pragma once

#include <cstddef>
#include <expected>
#include <memory>
#include <string>

#include "protocol/http_message.h"

namespace cordon::protocol {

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
