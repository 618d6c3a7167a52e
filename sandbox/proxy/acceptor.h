// Accepting connections, for the daemon, which hands on those that last.

#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "base/error.h"

namespace cordon::proxy {

/// Waits on listening sockets with one thread, which starts with the first of them. Each handler gets a
/// thread of its own, so a command that hangs holds up no other. Thread-safe.
class Acceptor {
  struct State;

 public:
  /// Further clients of one listener wait in its backlog.
  static constexpr size_t max_connections_each = 256;
  /// Further clients are dropped.
  static constexpr size_t max_connections = 2048;

  /// Must return soon after `stop` becomes readable. It may outlive the Acceptor, so it must own all that
  /// it uses.
  using Handler = std::function<void(int client, int stop)>;

  /// Destroying it accepts no further client, and tells those that are connected to stop.
  class Service {
   public:
    Service(std::shared_ptr<State> state, uint64_t id) : state_(std::move(state)), id_(id) {}
    Service(const Service&) = delete;
    Service& operator=(const Service&) = delete;
    ~Service();

   private:
    std::shared_ptr<State> state_;
    uint64_t id_;
  };

  Acceptor();
  ~Acceptor();

  /// The listener must not block, and must outlive the service.
  Result<std::unique_ptr<Service>> serve(int listener, Handler handler);

 private:
  Result<> start();

  std::shared_ptr<State> state_;
  std::thread thread_;
};

}  // namespace cordon::proxy
