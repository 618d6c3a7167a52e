#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include <boost/json/value.hpp>

#include "base/fd.h"

// A plain HTTP client that sends exactly what a test tells it to. Everything throws on failure.
namespace cordon::http_client {

using Headers = std::map<std::string, std::string>;

struct Response {
  int status = 0;
  /// Names are in lower case.
  Headers headers;
  std::string body;

  /// A JSON pointer into the body, without its first slash.
  boost::json::value at(std::string_view pointer) const;
};

/// A POST to /mcp with the usual headers. `headers` adds to them or, with an empty value, takes one away.
std::string post_text(std::string_view body, const Headers& headers = {});

/// The port in the first "scheme://host:port/mcp" of `text`, or 0.
uint16_t port_in(std::string_view text);

/// One connection to a port of 127.0.0.1.
class Client {
 public:
  explicit Client(uint16_t port);

  void send(std::string_view bytes);
  /// Leaves the body of a stream to next_event().
  Response receive();
  /// The data of a stream's next event, or null at its end.
  boost::json::value next_event();
  Response exchange(std::string_view request);
  Response post(std::string_view body, const Headers& headers = {});

  /// Waits, and tells whether the server closed the connection rather than sending more.
  bool closed_by_server();
  int socket() const { return socket_.get(); }
  void hang_up() { socket_.reset(); }

 private:
  bool read_more();
  std::string take(size_t count);
  std::string take_line();

  Fd socket_;
  std::string unread_;
};

}  // namespace cordon::http_client
