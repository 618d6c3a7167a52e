// Deciding where a command's proxy may connect, connecting there, and noting what was refused.

#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "commands/diagnostic.h"
#include "commands/layers/network/proxy_variables.h"
#include "policy/egress.h"
#include "policy/hosts.h"
#include "sandbox/cell.h"
#include "sandbox/proxy/session.h"

namespace cordon::network {

/// What one command's proxy turned away. It keeps each thing once, and only the first few. Thread-safe.
class Blocked {
 public:
  explicit Blocked(policy::HostLimit granted) : granted_(std::move(granted)) {}

  /// For a host that a grant would allow.
  void add_host(const std::string& host);
  void add(commands::Diagnostic diagnostic);
  /// What is new since the last call.
  std::vector<commands::Diagnostic> take();

 private:
  const policy::HostLimit granted_;
  std::mutex mutex_;
  std::set<std::string> hosts_;
  bool has_new_host_ = false;
  std::set<std::string> seen_;
  std::vector<commands::Diagnostic> diagnostics_;
};

/// Connects to a port of the cell's loopback.
Result<Fd> connect_inside(const std::weak_ptr<const sandbox::Cell>& cell,
                          std::span<const proxy::Address> addresses, uint16_t port,
                          const proxy::Deadline& deadline);

/// Whether the port is the configured one or one on which the daemon listens. True where that is unknown.
bool is_cordons_port(uint16_t port, uint16_t configured);

/// What every dialer needs to know about the host.
struct Machine {
  Variables variables;
  /// The host name, in lower case. A command that connects to it reaches the sandbox's own loopback.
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
  /// The addresses that may be reached. With `all_or_none`, one forbidden address refuses them all.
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
