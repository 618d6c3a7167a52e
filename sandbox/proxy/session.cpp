#include "sandbox/proxy/session.h"

#include <sys/socket.h>

#include "sandbox/proxy/framing.h"
#include "sandbox/proxy/relay.h"

namespace cordon::proxy {
namespace {

enum class SocksReply : char {
  succeeded = 0,
  not_allowed = 2,
  unreachable = 4,
  refused = 5,
  unsupported = 7
};

std::string socks_reply(SocksReply reply) {
  return {socks_version, static_cast<char>(reply), 0, 1, 0, 0, 0, 0, 0, 0};
}

std::string http_reply(std::string_view status, std::string_view message) {
  const std::string body = fmt::format("Cordon's proxy: {}\n", message);
  return fmt::format(
      "HTTP/1.1 {}\r\nContent-Type: text/plain; charset=utf-8\r\nX-Content-Type-Options: nosniff\r\n"
      "Content-Length: {}\r\nConnection: close\r\n\r\n{}",
      status, body.size(), body);
}

std::string refusal_reply(const Refusal& refusal, bool is_socks) {
  if (refusal.kind == Refusal::Kind::nobody_listens) return is_socks ? socks_reply(SocksReply::refused) : "";
  const bool forbidden = refusal.kind == Refusal::Kind::forbidden;
  if (is_socks) return socks_reply(forbidden ? SocksReply::not_allowed : SocksReply::unreachable);
  return http_reply(forbidden ? "403 Blocked by Cordon" : "502 Bad Gateway", refusal.message);
}

/// Closing with unread input resets the connection, and the client might then miss the answer.
void turn_away(int client, int stop, std::string_view answer) {
  const Deadline deadline(stop, std::chrono::seconds(2));
  if (!send_all(client, answer, deadline)) return;
  ::shutdown(client, SHUT_WR);
  std::string ignored;
  while (receive_more(client, ignored, deadline)) ignored.clear();
}

Result<Request> receive_socks_request(int client, std::string& bytes, const Deadline& deadline) {
  const SocksGreeting greeting = TRY(receive_parsed(client, bytes, parse_socks_greeting, deadline));
  const std::string choice{socks_version, greeting.offers_no_authentication ? '\0' : '\xff'};
  TRY(send_all(client, choice, deadline));
  if (!greeting.offers_no_authentication) return fail(Code::permission_denied, "no method in common");
  return receive_parsed(client, bytes, parse_socks_request, deadline);
}

/// Gives what the destination has sent already.
Result<std::string> open_tunnel(const Link& link, const Deadline& deadline) {
  std::string bytes;
  if (!link.proxy_headers) return bytes;
  const std::string request = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n",
                                          link.destination.text(), *link.proxy_headers);
  TRY(send_all(link.socket.get(), request, deadline));
  const Response response = TRY(receive_parsed(link.socket.get(), bytes, parse_http_response, deadline));
  if (response.status / 100 != 2) return fail(Code::permission_denied, "it answered {}", response.status);
  return bytes;
}

void relay_exchange(int client, int stop, const PlainRequest& request, std::string_view early,
                    const Link& link) {
  OneBody body(request.body_bytes);
  const auto start = body(early);
  if (!start) {
    turn_away(client, stop, http_reply("400 Bad Request", "the body's chunks are malformed"));
    return;
  }
  relay(client, link.socket.get(), stop,
        {forwarded_head(request, link.destination, link.proxy_headers) + *start, std::move(body)},
        {"", ClosingResponse()});
}

}  // namespace

void serve_client(int client, int stop, const Dial& dial, std::chrono::milliseconds step_time) {
  const Deadline handshake(stop, step_time);
  std::string bytes;
  if (!receive_more(client, bytes, handshake)) return;
  const bool is_socks = bytes[0] == socks_version;
  const auto request = is_socks ? receive_socks_request(client, bytes, handshake)
                                : receive_parsed(client, bytes, parse_http_request, handshake);
  if (!request) {
    const Error& error = request.error();
    if (error.code != Code::invalid_argument || error.system_error != 0) return;
    turn_away(client, stop,
              is_socks ? socks_reply(SocksReply::unsupported) : http_reply("400 Bad Request", error.message));
    return;
  }

  const Deadline connecting(stop, step_time);
  const auto link = dial(*request, connecting);
  if (!link) {
    turn_away(client, stop, refusal_reply(link.error(), is_socks));
  } else if (request->plain) {
    relay_exchange(client, stop, *request->plain, bytes, *link);
  } else if (const auto early = open_tunnel(*link, connecting)) {
    const std::string opened =
        is_socks ? socks_reply(SocksReply::succeeded) : "HTTP/1.1 200 Connection established\r\n\r\n";
    relay(client, link->socket.get(), stop, {std::move(bytes)}, {opened + *early});
  } else {
    const std::string message = "the machine's own proxy opened no tunnel: " + early.error().message;
    turn_away(client, stop, refusal_reply({Refusal::Kind::unreachable, message}, is_socks));
  }
}

}  // namespace cordon::proxy
