#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <stdexcept>
#include <string>

#include "base/fd.h"

namespace cordon {

/// A loopback port that is the test's own. Until listen(), a server with SO_REUSEADDR can take it.
class ReservedPort {
 public:
  explicit ReservedPort(uint16_t wanted = 0) : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(wanted), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* any = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    const int on = 1;
    if (::setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        ::bind(socket_.get(), any, size) != 0 || ::getsockname(socket_.get(), any, &size) != 0) {
      throw std::runtime_error("cannot reserve a port");
    }
    number_ = ntohs(address.sin_port);
  }

  void listen() const {
    if (::listen(socket_.get(), 1) != 0) throw std::runtime_error("cannot listen");
  }

  uint16_t number() const { return number_; }
  std::string text() const { return std::to_string(number_); }

 private:
  Fd socket_;
  uint16_t number_ = 0;
};

}  // namespace cordon
