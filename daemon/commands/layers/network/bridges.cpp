#include "commands/layers/network/bridges.h"

#include <sys/socket.h>

#include <algorithm>

#include "base/log.h"
#include "commands/layers/network/ports.h"
#include "policy/fields.h"
#include "protocol/sockets.h"
#include "sandbox/proxy/sockets.h"

namespace cordon::network {
namespace {

constexpr std::chrono::seconds bridge_connect_time{30};

/// Connects the other side for a client.
using Connect = std::function<Result<Fd>(int client, int stop)>;

Connect into_cell(std::weak_ptr<const sandbox::Cell> cell, uint16_t port) {
  return [cell = std::move(cell), port](int client, int stop) -> Result<Fd> {
    TRY(protocol::check_same_user(client));
    const auto open = [&](int family) -> Result<Fd> {
      const auto alive = cell.lock();
      if (!alive) return fail(Code::sandbox_unavailable, "the sandbox has ended");
      return alive->open_socket({family});
    };
    return proxy::connect_to(proxy::loopbacks, port, open, {stop, bridge_connect_time});
  };
}

Connect out_to_host(uint16_t port, uint16_t cordon_port) {
  return [port, cordon_port](int /*client*/, int stop) -> Result<Fd> {
    if (is_cordons_port(port, cordon_port)) return fail(Code::permission_denied, "that is Cordon's own port");
    return proxy::connect_to(proxy::loopbacks, port, proxy::open_host_socket, {stop, bridge_connect_time});
  };
}

std::string_view verb_of(Direction direction) {
  return direction == Direction::publish ? "publish" : "forward";
}

}  // namespace

Bridges::Bridges(const Options& options, std::string workspace, std::shared_ptr<ProxyClient> proxy)
    : cordon_port_(options.cordon_port), workspace_(std::move(workspace)), proxy_(std::move(proxy)) {
  for (const PortPair& ports : options.publish) bridges_.push_back({Direction::publish, ports});
  for (const PortPair& ports : options.forward) bridges_.push_back({Direction::forward, ports});
}

Result<> Bridges::open(Bridge& bridge) {
  const auto cell = cell_.lock();
  if (!cell) return fail(Code::sandbox_unavailable, "the sandbox has ended");
  const bool publishes = bridge.direction == Direction::publish;
  const auto [host_port, cell_port] = bridge.ports;
  Fd listener = TRY(publishes ? proxy::open_host_socket(AF_INET) : cell->open_socket({AF_INET}));
  TRY(proxy::listen_on_loopback(listener.get(), publishes ? host_port : cell_port));
  auto connections = std::make_shared<Connections>(proxy_);
  const Connect connect = publishes ? into_cell(cell, cell_port) : out_to_host(host_port, cordon_port_);
  const auto attend = [connect, weak = std::weak_ptr(connections)](int client, int stop) {
    const Result<Fd> server = connect(client, stop);
    const auto alive = weak.lock();
    if (!server) log::debug("a published or forwarded port refused a connection: {}", server.error().message);
    if (server && alive) alive->relay(client, server->get());
  };
  bridge.service = TRY(acceptor_.serve(listener.get(), attend));
  bridge.connections = std::move(connections);
  bridge.listener = std::move(listener);
  return {};
}

void Bridges::move_to(const std::shared_ptr<const sandbox::Cell>& cell) {
  const std::scoped_lock lock(mutex_);
  cell_ = cell;
  for (Bridge& bridge : bridges_) {
    bridge.service.reset();
    bridge.listener.reset();
    bridge.connections.reset();
    const Result<> opened = open(bridge);
    bridge.problem =
        opened ? ""
               : fmt::format("--{} has no effect: {}", verb_of(bridge.direction), opened.error().message);
  }
}

bool Bridges::has_cell() const {
  const std::scoped_lock lock(mutex_);
  const auto cell = cell_.lock();
  return cell && cell->is_alive();
}

Result<> Bridges::add(Direction direction, PortPair ports) {
  if (ports.host == cordon_port_) {
    return fail(Code::invalid_argument, "Port {} is Cordon's own, so it cannot be published or forwarded.",
                ports.host);
  }
  const std::scoped_lock lock(mutex_);
  // A port in two bridges would clash, or relay in a circle.
  const auto shares_a_port = [&](const Bridge& other) {
    return other.ports.host == ports.host || other.ports.cell == ports.cell;
  };
  for (const Bridge& other : bridges_) {
    if (!other.service || !shares_a_port(other)) continue;
    if (other.direction == direction && other.ports == ports) return {};
    return fail(Code::invalid_argument, "That port is in use. Close it first, with `cordon {} --stop {}:{}`.",
                verb_of(other.direction), other.ports.host, other.ports.cell);
  }
  Bridge bridge{direction, ports};
  if (const Result<> opened = open(bridge); !opened) {
    const int cause = opened.error().system_error;
    if (cause != EADDRINUSE && cause != EACCES) return opened;
    return fail(opened.error().code, "Cordon {}. Choose another, as in `cordon {} {}`.",
                opened.error().message, verb_of(direction),
                direction == Direction::publish ? fmt::format("OTHER:{}", ports.cell)
                                                : fmt::format("{}:OTHER", ports.host));
  }
  bridges_.remove_if(shares_a_port);
  bridges_.push_back(std::move(bridge));
  return {};
}

bool Bridges::remove(Direction direction, PortPair ports) {
  const std::scoped_lock lock(mutex_);
  return bridges_.remove_if([&](const Bridge& bridge) {
    const bool has_lone_port =
        ports.host == ports.cell && (bridge.ports.host == ports.host || bridge.ports.cell == ports.cell);
    return bridge.direction == direction && (bridge.ports == ports || has_lone_port);
  }) > 0;
}

std::vector<PortPair> Bridges::list(Direction direction) const {
  const std::scoped_lock lock(mutex_);
  std::vector<PortPair> pairs;
  for (const Bridge& bridge : bridges_) {
    if (bridge.service && bridge.direction == direction) pairs.push_back(bridge.ports);
  }
  return pairs;
}

std::vector<std::string> Bridges::problems() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> problems;
  for (const Bridge& bridge : bridges_) {
    if (!bridge.problem.empty()) problems.push_back(bridge.problem);
  }
  return problems;
}

std::string Bridges::how_to_reach(uint16_t cell_port) const {
  for (const PortPair& ports : list(Direction::publish)) {
    if (ports.cell == cell_port) return fmt::format("It is published at http://127.0.0.1:{}", ports.host);
  }
  const int host_port = cell_port == cordon_port_ ? cell_port + 1 : cell_port;
  return fmt::format("To open it in your browser, run: cordon publish {}{} --workspace {}",
                     host_port == cell_port ? "" : fmt::format("{}:", host_port), cell_port,
                     policy::shell_quote(workspace_));
}

}  // namespace cordon::network
