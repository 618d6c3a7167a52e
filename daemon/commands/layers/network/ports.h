// Listening sockets in a cell's network: those for proxy ports, and those of --publish and --forward.

#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "commands/layers/network/options.h"
#include "sandbox/cell.h"
#include "sandbox/proxy/acceptor.h"

namespace cordon::network {

/// Sockets in one cell's network. A new one takes a fork, so each is used again. Thread-safe.
class SocketPool {
 public:
  explicit SocketPool(std::weak_ptr<const sandbox::Cell> cell) : cell_(std::move(cell)) {}

  bool belongs_to(const std::shared_ptr<const sandbox::Cell>& cell) const { return cell_.lock() == cell; }
  /// One that is not bound.
  Result<Fd> take();
  /// Closes its port and resets the clients that wait there, so nothing reaches its next user.
  void give_back(Fd listener);

 private:
  const std::weak_ptr<const sandbox::Cell> cell_;
  std::mutex mutex_;
  std::vector<Fd> idle_;
};

/// The published and forwarded ports of one cell, open until it is destroyed.
class Bridges {
 public:
  /// A port that cannot be opened becomes one of `problems`.
  Bridges(proxy::Acceptor& acceptor, const std::shared_ptr<const sandbox::Cell>& cell,
          const Options& options);

  const std::vector<std::string>& problems() const { return problems_; }

 private:
  Result<> open(proxy::Acceptor& acceptor, Result<Fd> socket, uint16_t port,
                proxy::Acceptor::Handler handler);

  std::vector<Fd> listeners_;
  /// After the listeners, so that they end first.
  std::vector<std::unique_ptr<proxy::Acceptor::Service>> services_;
  std::vector<std::string> problems_;
};

}  // namespace cordon::network
