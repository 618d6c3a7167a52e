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
#include "policy/addresses.h"

// Addresses and non-blocking sockets.
namespace cordon::proxy {

using policy::Address;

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

Result<> bind_to(int socket, const Address& address, uint16_t port);

/// Has an IPv4 socket listen, and gives the port. Port 0 takes a free one.
Result<uint16_t> listen_on_loopback(int socket, uint16_t port, const Address& address = ipv4_loopback);

/// Resets the connections that wait, and frees a port that was taken as 0. The socket can then listen again.
Result<> stop_listening(int socket);

/// Cannot be interrupted.
Result<std::vector<Address>> resolve(const std::string& name);

/// The addresses of this machine's interfaces.
Result<std::vector<Address>> own_addresses();

/// Whether this process listens on the port, in its own network.
Result<bool> is_listening_on(uint16_t port);

int family_of(const Address& address);

/// The socket becomes writable once this has an outcome, which finish_connecting() then gives.
Result<> start_connecting(int socket, const Address& address, uint16_t port);
Result<> finish_connecting(int socket);

/// Connects to the first address that answers, and blocks meanwhile.
Result<Fd> connect_to(std::span<const Address> addresses, uint16_t port, const OpenSocket& open,
                      const Deadline& deadline);

/// These two block as well. It appends at least one byte, and the stream's end is an error.
Result<> receive_more(int socket, std::string& bytes, const Deadline& deadline);
Result<> send_all(int socket, std::string_view bytes, const Deadline& deadline);

}  // namespace cordon::proxy
