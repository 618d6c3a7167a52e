#include "forwarding.h"

#include "base/text.h"
#include "policy/options.h"
#include "sandbox/proxy/formats/masking.h"

namespace cordon::proxy {
namespace {

/// The way of a response's body to the client.
class BodyFilter {
 public:
  BodyFilter(Stream& client, std::vector<std::string> secret_forms, bool is_packed, bool is_chunked)
      : client_(client), mask_(std::move(secret_forms)), is_chunked_(is_chunked) {
    if (is_packed) gunzip_.emplace();
  }

  /// Sends `before` and what it can of `piece`, and empties both.
  Task<> send(std::string& before, std::string& piece, bool is_last) {
    for (std::string_view packed = piece; gunzip_;) {
      std::string plain = or_fail(gunzip_->unpack(packed), 0);
      if (plain.empty()) break;
      co_await send_plain(before, plain, false);
    }
    if (gunzip_) piece.clear();
    if (gunzip_ && is_last && !gunzip_->is_complete()) throw Failure(0, "the answer's gzip is cut short");
    co_await send_plain(before, piece, is_last);
  }

 private:
  Task<> send_plain(std::string& before, std::string& piece, bool is_last) {
    mask_.apply(piece, is_last);
    if (is_chunked_) piece = as_chunk(piece).append(is_last ? last_chunk : "");
    piece.insert(0, before);
    before = std::string();
    co_await client_.write(piece);
    piece.clear();
  }

  Stream& client_;
  Mask mask_;
  std::optional<Gunzip> gunzip_;
  const bool is_chunked_;
};

}  // namespace

std::string outgoing_head(Head head, const Request& request, const Destination& destination, const Link& link,
                          bool is_tls) {
  const std::string authority = destination.text(is_tls ? policy::https_port : policy::http_port);
  head.erase("host");
  head.fields.insert(head.fields.begin(), {"Host", authority});
  head.is_http_10 = false;
  if (request.reader.is_done()) {
    if (request.reader.length() || !request.body.empty() || policy::listed("POST PUT PATCH", head.method))
      head.set("Content-Length", std::to_string(request.body.size()));
  } else if (const auto length = request.reader.length()) {
    head.set("Content-Length", std::to_string(*length));
  } else {
    head.set("Transfer-Encoding", "chunked");
  }
  if (link.proxy_headers) head.target.insert(0, "http://" + authority);
  std::string text = head.text();
  return text.insert(text.size() - 2, link.proxy_headers.value_or(""));
}

Task<> send_rest(Connection& connection, Stream& client, Request& request, Stream& server) {
  const bool is_chunked = !request.reader.is_done() && !request.reader.length();
  // A body that was read whole may have to be sent again.
  std::string piece = request.reader.is_done() ? request.body : std::move(request.body);
  for (;;) {
    if (is_chunked) piece = as_chunk(piece).append(request.reader.is_done() ? last_chunk : "");
    co_await server.write(piece);
    piece = std::string();
    if (request.reader.is_done()) break;
    try {
      co_await read_body(client, request.reader, piece, 400);
    } catch (const Failure& failure) {
      if (failure.status != 0) connection.abort();
      throw;
    }
  }
  try {
    if (!client.input.empty()) co_return;
    const bool has_more = co_await client.fill();
    if (!has_more) connection.limit_time(half_closed_time, true);
  } catch (const Failure& failure) {
    if (failure.status != 0) connection.abort();
  }
}

Task<MessageReader> read_response(Stream& server, bool is_for_head) {
  for (;;) {
    MessageReader response(is_for_head ? MessageReader::Kind::response_without_body
                                       : MessageReader::Kind::response);
    const bool has_answered = co_await read_head(server, response, 502);
    if (!has_answered) throw Failure(502, "the server closed the connection without an answer");
    if (response.head().status >= 200) co_return response;
  }
}

Task<> pass_response(Stream& server, MessageReader& response, Stream& client, const Head& request,
                     bool keeps_alive, std::vector<std::string> secret_forms) {
  Head head = std::move(response.head());
  const std::string coding = to_lower(head.get("content-encoding"));
  const bool is_packed =
      !secret_forms.empty() && !response.is_done() && !coding.empty() && coding != "identity";
  if (is_packed && coding != "gzip" && coding != "x-gzip")
    throw Failure(502,
                  "the server's answer is packed in a way that was not asked for, so it cannot be searched "
                  "for the credential");
  const std::string length = is_packed ? "" : head.get("content-length");
  const bool is_chunked = length.empty() && !response.is_done() && !request.is_http_10;

  head.erase_hop_fields();
  head.is_http_10 = false;
  // A session is as good as the credential, and ranges would give an echo out in pieces.
  if (!secret_forms.empty()) head.erase("set-cookie accept-ranges");
  if (is_packed) head.erase("content-encoding");
  if (!length.empty()) head.set("Content-Length", std::to_string(response.length().value_or(0)));
  if (is_chunked) head.set("Transfer-Encoding", "chunked");
  if (!keeps_alive) head.set("Connection", "close");
  std::string text = head.text();
  Mask(secret_forms).apply(text, true);

  BodyFilter filter(client, std::move(secret_forms), is_packed, is_chunked);
  try {
    std::string piece;
    server.input.erase(0, or_fail(response.put(server.input, piece), 0));
    for (;;) {
      co_await filter.send(text, piece, response.is_done());
      if (response.is_done()) break;
      co_await read_body(server, response, piece, 0);
    }
  } catch (const Failure& failure) {
    throw Failure(0, failure.what());
  }
}

std::string own_response(int status, std::string_view type, std::string_view body) {
  const std::string_view reason = status == 200   ? "OK"
                                  : status == 400 ? "Bad Request"
                                  : status == 502 ? "Bad Gateway"
                                                  : "Blocked by Cordon";
  return fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nX-Content-Type-Options: nosniff\r\nContent-Length: "
      "{}\r\nConnection: close\r\n\r\n{}",
      status, reason, type, body.size(), body);
}

}  // namespace cordon::proxy
