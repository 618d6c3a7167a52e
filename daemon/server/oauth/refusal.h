// OAuth's error responses.

#pragma once

#include <expected>
#include <string>
#include <string_view>

#include "base/error.h"
#include "protocol/http_message.h"

namespace cordon::oauth {

using protocol::HttpRequest;
using protocol::HttpResponse;
using protocol::HttpStatus;

/// An OAuth error. Anyone may get to read it.
struct Refusal {
  Refusal(std::string_view error_code, std::string text, HttpStatus http_status = HttpStatus::bad_request);
  /// Logs the fault, and keeps it from the client. Implicit, so that TRY passes an Error up.
  Refusal(const Error& fault);

  std::string code;
  std::string description;
  HttpStatus status;

  /// In the characters that RFC 6749 allows in `error_description`.
  std::string plain_description() const;
};

template <class T = void>
using Outcome = std::expected<T, Refusal>;

template <class... Args>
std::unexpected<Refusal> refuse(std::string_view code, fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected(Refusal(code, fmt::format(format, std::forward<Args>(args)...)));
}

}  // namespace cordon::oauth
