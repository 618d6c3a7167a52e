#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/fd.h"

// Blocking steps on non-blocking TCP sockets, for a connection's own thread.
namespace cordon::proxy {

/// An IPv6 address in network order. An IPv4 address is held in its mapped form, ::ffff:a.b.c.d.
using Address = std::array<uint8_t, 16>;

inline constexpr Address ipv4_loopback{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 127, 0, 0, 1};
inline constexpr Address ipv6_loopback{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};
inline constexpr std::array loopbacks{ipv4_loopback, ipv6_loopback};

/// When to give up a step: at a fixed time, or as soon as the connection is told to stop.
struct Deadline {
  Deadline(int stop_fd, std::chrono::milliseconds span)
      : stop(stop_fd), time(std::chrono::steady_clock::now() + span) {}

  /// Becomes readable when the connection must end.
  int stop;
  std::chrono::steady_clock::time_point time;
};

/// Makes a non-blocking TCP socket of a family, and so chooses the network.
using OpenSocket = std::function<Result<Fd>(int family)>;
Result<Fd> open_host_socket(int family);

/// Has an IPv4 socket listen on 127.0.0.1, and gives the port. Port 0 takes a free one.
Result<uint16_t> listen_on_loopback(int socket, uint16_t port);

/// Resets the connections that wait, and frees a port that was taken as 0. The socket can then listen again.
Result<> stop_listening(int socket);

/// Cannot be interrupted.
Result<std::vector<Address>> resolve(const std::string& name);

/// The addresses of this machine's interfaces.
Result<std::vector<Address>> own_addresses();

/// Whether this process listens on the port, in its own network.
Result<bool> is_listening_on(uint16_t port);

/// Connects to whichever address answers first. The attempts start in order, a moment apart.
Result<Fd> connect_to(std::span<const Address> addresses, uint16_t port, const OpenSocket& open,
                      const Deadline& deadline);

/// Appends at least one byte. The stream's end is an error.
Result<> receive_more(int socket, std::string& bytes, const Deadline& deadline);
Result<> send_all(int socket, std::string_view bytes, const Deadline& deadline);

/// Receives until `parse` from handshake.h has a value, and takes that value's bytes off `bytes`. Malformed
/// input is `invalid_argument`.
template <class Parse>
auto receive_parsed(int socket, std::string& bytes, Parse parse, const Deadline& deadline)
    -> Result<typename decltype(parse(bytes))::value_type::value_type> {
  for (;;) {
    auto parsed = parse(bytes);
    if (!parsed) return fail(Code::invalid_argument, "{}", parsed.error());
    if (*parsed) {
      bytes.erase(0, (*parsed)->size);
      return std::move(**parsed);
    }
    TRY(receive_more(socket, bytes, deadline));
  }
}

}  // namespace cordon::proxy
