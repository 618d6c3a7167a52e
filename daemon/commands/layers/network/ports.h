// The ports on which the daemon listens: those of commands in a cell's network, and its own.

#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "sandbox/cell.h"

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

/// Whether the port is the configured one or one on which the daemon listens. True where that is unknown.
bool is_cordons_port(uint16_t port, uint16_t configured);

}  // namespace cordon::network
