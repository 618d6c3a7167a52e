#include "protocol/http_message.h"

#include <boost/beast/http/status.hpp>

namespace cordon::protocol {

std::optional<std::string> HttpRequest::header(std::string_view lower_case_name) const {
  std::optional<std::string> joined;
  for (const auto& [name, value] : headers) {
    if (name != lower_case_name) continue;
    if (joined) {
      joined->append(", ").append(value);
    } else {
      joined = value;
    }
  }
  return joined;
}

HttpResponse http_refusal(HttpStatus status, std::string message, HttpHeaders headers) {
  return {status, std::move(headers), format_error(nullptr, {RpcCode::invalid_request, std::move(message)})};
}

std::string format_head(HttpStatus status, const HttpHeaders& headers) {
  namespace http = boost::beast::http;
  const std::string_view reason = http::obsolete_reason(static_cast<http::status>(status));
  std::string head = fmt::format("HTTP/1.1 {} {}\r\n", std::to_underlying(status), reason);
  for (const auto& [name, value] : headers) head.append(name).append(": ").append(value).append("\r\n");
  return head.append("Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n\r\n");
}

void describe_body(HttpResponse& response) {
  if (!response.body.empty()) response.headers.emplace_back("Content-Type", "application/json");
  if (response.status == HttpStatus::no_content) return;
  response.headers.emplace_back("Content-Length", std::to_string(response.body.size()));
}

}  // namespace cordon::protocol
