#include "commands/layers/network/ports.h"

#include <sys/socket.h>

#include "sandbox/proxy/sockets.h"

namespace cordon::network {

Result<Fd> SocketPool::take() {
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    Fd socket = std::move(idle_.back());
    idle_.pop_back();
    return socket;
  }
  const auto cell = cell_.lock();
  if (!cell) return fail(Code::sandbox_unavailable, "The sandbox has ended.");
  return cell->open_socket({AF_INET});
}

void SocketPool::give_back(Fd listener) {
  if (!proxy::stop_listening(listener.get())) return;
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(listener));
}

bool is_cordons_port(uint16_t port, uint16_t configured) {
  return port == configured || proxy::is_listening_on(port).value_or(true);
}

}  // namespace cordon::network
