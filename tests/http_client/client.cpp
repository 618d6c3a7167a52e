#include "http_client/client.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <stdexcept>

#include <boost/json/parse.hpp>

#include "base/io.h"
#include "base/text.h"
#include "support/child.h"

namespace cordon::http_client {

boost::json::value Response::at(std::string_view pointer) const {
  const boost::json::value whole = boost::json::parse(body);
  boost::json::error_code missing;
  const boost::json::value* found = whole.find_pointer("/" + std::string(pointer), missing);
  if (found == nullptr) throw std::runtime_error(fmt::format("no {} in {}", pointer, excerpt(body, 2000)));
  return *found;
}

std::string post_text(std::string_view body, const Headers& headers) {
  Headers all = headers;
  all.insert({{"Host", "127.0.0.1"},
              {"Accept", "application/json, text/event-stream"},
              {"Content-Type", "application/json"},
              {"Content-Length", std::to_string(body.size())}});
  std::string text = "POST /mcp HTTP/1.1\r\n";
  for (const auto& [name, value] : all) {
    if (!value.empty()) text += fmt::format("{}: {}\r\n", name, value);
  }
  return text.append("\r\n").append(body);
}

uint16_t port_in(std::string_view text) {
  const size_t end = text.find("/mcp", text.find("://"));
  if (end == std::string_view::npos) return 0;
  const size_t start = text.rfind(':', end) + 1;
  return parse_integer<uint16_t>(text.substr(start, end - start)).value_or(0);
}

Client::Client(uint16_t port) : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const sockaddr_in server{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr{htonl(INADDR_LOOPBACK)}};
  const timeval timeout{.tv_sec = support::patience.count()};
  ::setsockopt(socket(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  if (::connect(socket(), reinterpret_cast<const sockaddr*>(&server), sizeof server) != 0) {
    throw std::runtime_error(system_error(errno, "cannot connect").message);
  }
}

void Client::send(std::string_view bytes) {
  if (const Result<> sent = write_all(socket(), bytes); !sent) throw std::runtime_error(sent.error().message);
}

Response Client::receive() {
  Response response{.status = parse_integer<int>(take_line().substr(9, 3)).value()};
  for (std::string line = take_line(); !line.empty(); line = take_line()) {
    const size_t colon = line.find(':');
    response.headers[to_lower(line.substr(0, colon))] = trim(std::string_view(line).substr(colon + 1));
  }
  if (response.headers.contains("content-length")) {
    response.body = take(parse_integer<size_t>(response.headers["content-length"]).value());
  }
  return response;
}

boost::json::value Client::next_event() {
  constexpr std::string_view prefix = "event: message\ndata: ";
  const std::string chunk = take(parse_integer<size_t>(take_line(), 16).value());
  if (!take_line().empty()) throw std::runtime_error("a chunk is longer than it says");
  if (chunk.empty()) return nullptr;
  if (!chunk.starts_with(prefix) || !chunk.ends_with("\n\n")) throw std::runtime_error("no event: " + chunk);
  return boost::json::parse(chunk.substr(prefix.size()));
}

Response Client::exchange(std::string_view request) {
  send(request);
  return receive();
}

Response Client::post(std::string_view body, const Headers& headers) {
  return exchange(post_text(body, headers));
}

bool Client::closed_by_server() {
  return unread_.empty() && !read_more();
}

bool Client::read_more() {
  std::array<char, 64 * kib> buffer;
  const ssize_t count = retry_interrupted([&] { return ::read(socket(), buffer.data(), buffer.size()); });
  if (count < 0 && errno != ECONNRESET) throw std::runtime_error(system_error(errno, "cannot read").message);
  if (count > 0) unread_.append(buffer.data(), count);
  return count > 0;
}

std::string Client::take(size_t count) {
  while (unread_.size() < count) {
    if (!read_more()) throw std::runtime_error("the server closed the connection");
  }
  std::string taken = unread_.substr(0, count);
  unread_.erase(0, count);
  return taken;
}

std::string Client::take_line() {
  while (!unread_.contains("\r\n")) {
    if (!read_more()) throw std::runtime_error("the server closed the connection");
  }
  std::string line = take(unread_.find("\r\n"));
  take(2);
  return line;
}

}  // namespace cordon::http_client
