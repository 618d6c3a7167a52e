#include "listeners.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace cordon {
namespace {

Fd listen_at(const sockaddr* address, socklen_t length) {
  Fd listener(::socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  EXPECT_EQ(::bind(listener.get(), address, length), 0);
  EXPECT_EQ(::listen(listener.get(), 8), 0);
  return listener;
}

}  // namespace

std::pair<Fd, int> listen_on_loopback() {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  Fd listener = listen_at(reinterpret_cast<sockaddr*>(&address), sizeof address);
  socklen_t length = sizeof address;
  ::getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &length);
  return {std::move(listener), ntohs(address.sin_port)};
}

Fd listen_on_unix_socket(const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(address.sun_path, sizeof address.sun_path - 1);
  if (name[0] == '@') address.sun_path[0] = '\0';
  return listen_at(reinterpret_cast<sockaddr*>(&address),
                   static_cast<socklen_t>(sizeof address.sun_family + name.size()));
}

std::string connect_to_unix_socket(const std::string& name) {
  return fmt::format(
      R"(/usr/bin/python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("{}".replace("@", "\0"))')",
      name);
}

}  // namespace cordon
