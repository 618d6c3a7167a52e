#include "commands/layers/network/ports.h"

#include <sys/socket.h>

#include "commands/layers/network/dialer.h"
#include "sandbox/proxy/relay.h"

namespace cordon::network {
namespace {

constexpr std::chrono::seconds bridge_connect_time{30};

proxy::Acceptor::Handler into_cell(std::weak_ptr<const sandbox::Cell> cell, uint16_t port) {
  return [cell = std::move(cell), port](int client, int stop) {
    if (const auto server = connect_inside(cell, proxy::loopbacks, port, {stop, bridge_connect_time}))
      proxy::relay(client, server->get(), stop);
  };
}

proxy::Acceptor::Handler out_to_host(uint16_t port, uint16_t cordon_port) {
  return [port, cordon_port](int client, int stop) {
    if (is_cordons_port(port, cordon_port)) return;
    const auto server =
        proxy::connect_to(proxy::loopbacks, port, proxy::open_host_socket, {stop, bridge_connect_time});
    if (server) proxy::relay(client, server->get(), stop);
  };
}

}  // namespace

Result<Fd> SocketPool::take() {
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    Fd socket = std::move(idle_.back());
    idle_.pop_back();
    return socket;
  }
  const auto cell = cell_.lock();
  if (!cell) return fail(Code::sandbox_unavailable, "The sandbox has ended.");
  return cell->open_socket(AF_INET);
}

void SocketPool::give_back(Fd listener) {
  if (!proxy::stop_listening(listener.get())) return;
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(listener));
}

Bridges::Bridges(proxy::Acceptor& acceptor, const std::shared_ptr<const sandbox::Cell>& cell,
                 const Options& options) {
  for (const PortPair& ports : options.publish) {
    const auto opened =
        open(acceptor, proxy::open_host_socket(AF_INET), ports.host, into_cell(cell, ports.cell));
    if (!opened) problems_.push_back(fmt::format("--publish has no effect: {}", opened.error().message));
  }
  for (const PortPair& ports : options.forward) {
    const auto opened =
        open(acceptor, cell->open_socket(AF_INET), ports.cell, out_to_host(ports.host, options.cordon_port));
    if (!opened) problems_.push_back(fmt::format("--forward has no effect: {}", opened.error().message));
  }
}

Result<> Bridges::open(proxy::Acceptor& acceptor, Result<Fd> socket, uint16_t port,
                       proxy::Acceptor::Handler handler) {
  Fd listener = TRY(std::move(socket));
  TRY(proxy::listen_on_loopback(listener.get(), port));
  services_.push_back(TRY(acceptor.serve(listener.get(), std::move(handler))));
  listeners_.push_back(std::move(listener));
  return {};
}

}  // namespace cordon::network
