#pragma once

#include <memory>

#include "commands/layers/network/blocked.h"
#include "commands/layers/network/proxy_variables.h"
#include "policy/egress.h"
#include "sandbox/cell.h"
#include "sandbox/proxy/session.h"

namespace cordon::network {

/// Connects to a port of the cell's loopback.
Result<Fd> connect_inside(const std::weak_ptr<const sandbox::Cell>& cell,
                          std::span<const proxy::Address> addresses, uint16_t port,
                          const proxy::Deadline& deadline);

/// Whether the port is the configured one or one on which the daemon listens. True where that is unknown.
bool is_cordons_port(uint16_t port, uint16_t configured);

/// What is the same for every command.
struct Machine {
  Variables variables;
  /// In lower case. In the sandbox it means the sandbox.
  std::string name;
  uint16_t cordon_port = 0;
};

/// Decides and makes one command's connections. Thread-safe.
class Dialer {
 public:
  using Dialed = std::expected<proxy::Link, proxy::Refusal>;

  Dialer(std::shared_ptr<const Machine> machine, std::weak_ptr<const sandbox::Cell> cell,
         policy::EgressRules rules);

  Dialed dial(const proxy::Request& request, const proxy::Deadline& deadline);
  Blocked& blocked() { return blocked_; }

 private:
  using Addresses = std::vector<proxy::Address>;

  Dialed dial_inside(const proxy::Destination& destination, const proxy::Deadline& deadline);
  Dialed dial_outside(const proxy::Destination& destination, bool is_tunnel, const proxy::Deadline& deadline);
  /// Those that may be reached. With `all_or_none`, one that may not refuses the rest too.
  std::expected<Addresses, proxy::Refusal> check(const proxy::Destination& destination,
                                                 const Addresses& addresses, bool all_or_none);
  /// Records what no grant can change.
  std::unexpected<proxy::Refusal> forbid(std::string evidence, std::string fix);

  const std::shared_ptr<const Machine> machine_;
  const std::weak_ptr<const sandbox::Cell> cell_;
  const policy::EgressRules rules_;
  Blocked blocked_;
};

}  // namespace cordon::network
