#include "protocol/http_message.h"

#include <algorithm>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

#include "base/text.h"
#include "protocol/url.h"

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

std::string HttpRequest::path() const {
  // Browsers leave characters such as | and { in a query, where RFC 3986 forbids them.
  const std::string_view start = std::string_view(target).substr(0, target.find('?'));
  const std::string whole = (start.starts_with('/') ? "http://host" : "") + std::string(start);
  const auto url = parse_url(whole);
  std::string path = url && !url->has_fragment() ? std::string(url->encoded_path()) : "";
  if (path.ends_with('/')) path.pop_back();
  return path;
}

HttpResponse http_refusal(HttpStatus status, std::string message, HttpHeaders headers) {
  return {status, std::move(headers), format_error(nullptr, {RpcCode::invalid_request, std::move(message)})};
}

std::string format_head(HttpStatus status, const HttpHeaders& headers) {
  namespace http = boost::beast::http;
  const std::string_view reason = http::obsolete_reason(static_cast<http::status>(status));
  std::string head = fmt::format("HTTP/1.1 {} {}\r\n", std::to_underlying(status), reason);
  for (const auto& [name, value] : headers) {
    head.append(name).append(": ");
    for (const char byte : value) {
      const bool breaks_out = byte == '\r' || byte == '\n' || byte == '\0';
      breaks_out ? head.append(fmt::format("%{:02X}", static_cast<int>(byte))) : head.append(1, byte);
    }
    head.append("\r\n");
  }
  return head.append("Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n\r\n");
}

void describe_body(HttpResponse& response) {
  const bool typed = std::ranges::any_of(response.headers, [](const auto& header) {
    return equals_ignoring_case(header.first, "content-type");
  });
  if (!typed && !response.body.empty()) response.headers.emplace_back("Content-Type", "application/json");
  if (response.status == HttpStatus::no_content) return;
  response.headers.emplace_back("Content-Length", std::to_string(response.body.size()));
}

namespace http = boost::beast::http;

namespace {

std::unexpected<HttpResponse> unreadable_request(const boost::system::error_code& error) {
  if (error == http::error::body_limit) {
    return std::unexpected(http_refusal(HttpStatus::content_too_large, message_too_large().message));
  }
  if (error == http::error::header_limit) {
    return std::unexpected(http_refusal(
        HttpStatus::header_fields_too_large,
        fmt::format("The headers are larger than the limit of {} KiB", max_http_head_bytes / kib)));
  }
  return std::unexpected(
      http_refusal(HttpStatus::bad_request, "This is not valid HTTP/1.1: " + error.message()));
}

}  // namespace

class HttpParser::Beast final : public http::basic_parser<true> {
 public:
  Beast() {
    header_limit(max_http_head_bytes);
    body_limit(max_message_bytes);
  }

  /// Stops at the end of the head, or at the end of the body.
  std::expected<bool, HttpResponse> consume(std::string& input, bool with_body) {
    const auto complete = [&] { return with_body ? is_done() : is_header_done(); };
    size_t taken = 0;
    ErrorCode error;
    while (!complete() && !error && taken < input.size()) {
      taken += put(boost::asio::const_buffer(input.data() + taken, input.size() - taken), error);
    }
    input.erase(0, taken);
    if (error && error != http::error::need_more) return unreadable_request(error);
    // Beast's own limit leaves out chunk headers and trailers, and starts afresh with each piece it takes.
    if (!with_body) head_bytes_ += taken;
    const size_t unfinished_line = complete() ? 0 : input.size();
    if ((with_body ? 0 : head_bytes_) + unfinished_line > max_http_head_bytes) {
      return unreadable_request(http::error::header_limit);
    }
    return complete();
  }

  HttpRequest request;

 private:
  using ErrorCode = boost::system::error_code;
  using Text = boost::beast::string_view;

  void on_request_impl(http::verb /*verb*/, Text method, Text target, int version,
                       ErrorCode& /*error*/) override {
    request.method = method;
    request.target = target;
    request.http_1_0 = version < 11;
  }

  void on_field_impl(http::field /*field*/, Text name, Text value, ErrorCode& /*error*/) override {
    // A trailer arrives after the checks on the head, so it must not pass for a header.
    if (!is_header_done()) request.headers.emplace_back(to_lower(name), value);
  }

  void on_header_impl(ErrorCode& error) override {
    request.keep_alive = keep_alive() && !request.http_1_0;
    const std::optional<std::string> coding = request.header("transfer-encoding");
    if (coding && !equals_ignoring_case(*coding, "chunked")) error = http::error::bad_transfer_encoding;
  }

  size_t on_body_impl(Text bytes, ErrorCode& /*error*/) override {
    request.body.append(bytes.data(), bytes.size());
    return bytes.size();
  }

  size_t on_chunk_body_impl(uint64_t /*remaining*/, Text bytes, ErrorCode& error) override {
    return on_body_impl(bytes, error);
  }

  void on_response_impl(int /*code*/, Text /*reason*/, int /*version*/, ErrorCode& /*error*/) override {}
  void on_body_init_impl(const boost::optional<uint64_t>& /*length*/, ErrorCode& /*error*/) override {}
  void on_chunk_header_impl(uint64_t /*size*/, Text /*extensions*/, ErrorCode& /*error*/) override {}
  void on_finish_impl(ErrorCode& /*error*/) override {}

  size_t head_bytes_ = 0;
};

HttpParser::HttpParser() : beast_(std::make_unique<Beast>()) {}

HttpParser::~HttpParser() = default;

std::expected<bool, HttpResponse> HttpParser::read_head(std::string& input) {
  return beast_->consume(input, false);
}

std::expected<bool, HttpResponse> HttpParser::read_body(std::string& input) {
  return beast_->consume(input, true);
}

bool HttpParser::done() const {
  return beast_->is_done();
}

HttpRequest& HttpParser::request() {
  return beast_->request;
}

void HttpParser::reset() {
  beast_ = std::make_unique<Beast>();
}

}  // namespace cordon::protocol
