// Single ports that cross between the machine's loopback and the sandbox's: published and forwarded ones.

#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "commands/layers/network/options.h"
#include "commands/layers/network/proxy_client.h"
#include "sandbox/cell.h"
#include "sandbox/proxy/acceptor.h"

namespace cordon::network {

/// `publish` leads from the machine into the sandbox, and `forward` from the sandbox out.
enum class Direction { publish, forward };

/// One daemon's published and forwarded ports, from its flags and from `cordon publish` and `cordon forward`.
/// They move to each new cell. Thread-safe.
class Bridges {
 public:
  Bridges(const Options& options, std::string workspace, std::shared_ptr<ProxyClient> proxy);

  /// Opens every bridge anew, for a cell of the full tier. One that fails becomes one of problems().
  void move_to(const std::shared_ptr<const sandbox::Cell>& cell);

  bool has_cell() const;
  /// Needs a cell. Adding what is open already does nothing.
  Result<> add(Direction direction, PortPair ports);
  /// Also ends its connections. A lone port, given as both, matches either side. False if there is none.
  bool remove(Direction direction, PortPair ports);

  /// Those that are open.
  std::vector<PortPair> list(Direction direction) const;
  std::vector<std::string> problems() const;

  /// A sentence for the user: where a port of the sandbox is published, or how to publish it.
  std::string how_to_reach(uint16_t cell_port) const;

 private:
  struct Bridge {
    Direction direction;
    PortPair ports;
    /// Why it is not open.
    std::string problem;
    Fd listener;
    std::shared_ptr<Connections> connections;
    /// After the listener, so that it ends first. Null unless the bridge is open.
    std::unique_ptr<proxy::Acceptor::Service> service;
  };

  Result<> open(Bridge& bridge);

  const uint16_t cordon_port_;
  const std::string workspace_;
  const std::shared_ptr<ProxyClient> proxy_;
  proxy::Acceptor acceptor_;
  mutable std::mutex mutex_;
  std::weak_ptr<const sandbox::Cell> cell_;
  std::list<Bridge> bridges_;
};

}  // namespace cordon::network
