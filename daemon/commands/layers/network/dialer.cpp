#include "commands/layers/network/dialer.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/text.h"

namespace cordon::network {
namespace {

constexpr size_t max_blocked_hosts = 16;
constexpr size_t max_other_diagnostics = 8;
/// What request_permissions takes.
constexpr size_t max_requested_hosts = 64;

}  // namespace

void Blocked::add_host(const std::string& host) {
  const std::scoped_lock lock(mutex_);
  if (hosts_.size() < max_blocked_hosts && hosts_.insert(host).second) has_new_host_ = true;
}

void Blocked::add(commands::Diagnostic diagnostic) {
  const std::scoped_lock lock(mutex_);
  if (seen_.size() < max_other_diagnostics && seen_.insert(diagnostic.evidence).second)
    diagnostics_.push_back(std::move(diagnostic));
}

std::vector<commands::Diagnostic> Blocked::take() {
  const std::scoped_lock lock(mutex_);
  auto diagnostics = std::exchange(diagnostics_, {});
  if (!std::exchange(has_new_host_, false)) return diagnostics;

  // A grant for one run is used up, so the next one must name its hosts again.
  std::set<std::string> wanted = hosts_;
  for (const std::string& host : granted_.value_or(std::vector<std::string>())) {
    if (wanted.size() < max_requested_hosts) wanted.insert(host);
  }
  const std::vector<std::string> blocked(hosts_.begin(), hosts_.end());
  diagnostics.insert(diagnostics.begin(),
                     {"NETWORK_BLOCKED",
                      "error",
                      fmt::format("A connection to {}{} was blocked.", join(blocked, ", "),
                                  blocked.size() == max_blocked_hosts ? " and perhaps more" : ""),
                      "If the command needs it, ask for the network permission and run the command again.",
                      policy::Permission::network,
                      {wanted.begin(), wanted.end()}});
  return diagnostics;
}

namespace {

using proxy::Refusal;

std::unexpected<Refusal> unreachable(const proxy::Destination& destination, std::string_view why) {
  return std::unexpected(Refusal{Refusal::Kind::unreachable, fmt::format("{}: {}", destination.text(), why)});
}

Result<std::vector<proxy::Address>> addresses_of(const std::string& host) {
  if (const auto address = policy::parse_address(host)) return std::vector{*address};
  if (policy::is_loopback(host)) return std::vector(proxy::loopbacks.begin(), proxy::loopbacks.end());
  return proxy::resolve(host);
}

std::string ask_the_operator(std::string_view host) {
  return fmt::format(
      "No grant can allow this. Only the operator can, by starting Cordon with --allow-host {}.", host);
}

Result<Fd> connect_upstream(const Upstream& upstream, const proxy::Deadline& deadline) {
  const auto addresses = TRY(addresses_of(upstream.address.host));
  return proxy::connect_to(addresses, upstream.address.port, proxy::open_host_socket, deadline);
}

}  // namespace

Result<Fd> connect_inside(const std::weak_ptr<const sandbox::Cell>& cell,
                          std::span<const proxy::Address> addresses, uint16_t port,
                          const proxy::Deadline& deadline) {
  const auto open = [&](int family) -> Result<Fd> {
    const auto alive = cell.lock();
    if (!alive) return fail(Code::sandbox_unavailable, "the sandbox has ended");
    return alive->open_socket(family);
  };
  return proxy::connect_to(addresses, port, open, deadline);
}

bool is_cordons_port(uint16_t port, uint16_t configured) {
  return port == configured || proxy::is_listening_on(port).value_or(true);
}

Dialer::Dialer(std::shared_ptr<const Machine> machine, std::weak_ptr<const sandbox::Cell> cell,
               policy::EgressRules rules)
    : machine_(std::move(machine)),
      cell_(std::move(cell)),
      rules_(std::move(rules)),
      blocked_(rules_.granted) {}

Dialer::Dialed Dialer::dial(const proxy::Request& request, const proxy::Deadline& deadline) {
  const auto host = policy::parse_host(request.destination.host);
  if (!host) {
    return std::unexpected(Refusal{.message = fmt::format("\"{}\" is not a host name or an address.",
                                                          excerpt(request.destination.host))});
  }
  const proxy::Destination destination{*host, request.destination.port};
  const bool is_own_name = *host == machine_->name && std::ranges::count(rules_.operator_hosts, *host) == 0;
  switch (is_own_name ? policy::HostVerdict::inside : policy::judge_host(rules_, *host)) {
    case policy::HostVerdict::allowed:
      return dial_outside(destination, !request.plain, deadline);
    case policy::HostVerdict::inside:
      return dial_inside(destination, deadline);
    case policy::HostVerdict::needs_grant:
      blocked_.add_host(*host);
      return std::unexpected(
          Refusal{.message = fmt::format("this command has no network permission for {}.", *host)});
    case policy::HostVerdict::needs_operator:
      break;
  }
  return forbid(fmt::format("A connection to {} was blocked.", *host), ask_the_operator(*host));
}

// Clients disagree about NO_PROXY, so the proxy leads back to the sandbox's own servers.
Dialer::Dialed Dialer::dial_inside(const proxy::Destination& destination, const proxy::Deadline& deadline) {
  const auto literal = policy::parse_address(destination.host);
  auto socket = literal ? connect_inside(cell_, std::span(&*literal, 1), destination.port, deadline)
                        : connect_inside(cell_, proxy::loopbacks, destination.port, deadline);
  if (socket) return proxy::Link{std::move(*socket), destination};
  if (socket.error().system_error != ECONNREFUSED) return unreachable(destination, socket.error().message);
  blocked_.add(
      {"LOOPBACK_IS_PRIVATE", "warning",
       fmt::format("Nothing listened at {} in the sandbox.", destination.text()),
       "The sandbox has a loopback of its own. To reach a server on the machine's, ask the user to run "
       "`cordon forward PORT`, or to start Cordon with --allow-host ADDRESS."});
  return std::unexpected(Refusal{Refusal::Kind::nobody_listens});
}

Dialer::Dialed Dialer::dial_outside(const proxy::Destination& destination, bool is_tunnel,
                                    const proxy::Deadline& deadline) {
  const auto chosen = upstream_for(machine_->variables, destination, is_tunnel);
  if (!chosen) return forbid(chosen.error().message, "Only the operator can change it.");
  const std::optional<Upstream>& upstream = *chosen;

  // Behind a proxy, outside names often resolve only there.
  const auto resolved = addresses_of(destination.host);
  if (!resolved && !upstream) return unreachable(destination, resolved.error().message);
  const Addresses addresses = TRY(check(destination, resolved.value_or(Addresses()), upstream.has_value()));

  if (upstream) {
    auto socket = connect_upstream(*upstream, deadline);
    if (!socket) return unreachable(destination, "the machine's own proxy: " + socket.error().message);
    return proxy::Link{std::move(*socket), destination, upstream->headers};
  }
  auto socket = proxy::connect_to(addresses, destination.port, proxy::open_host_socket, deadline);
  if (!socket) return unreachable(destination, socket.error().message);
  return proxy::Link{std::move(*socket), destination};
}

std::expected<Dialer::Addresses, Refusal> Dialer::check(const proxy::Destination& destination,
                                                        const Addresses& addresses, bool all_or_none) {
  const auto own = proxy::own_addresses();
  if (!own) return unreachable(destination, own.error().message);
  Addresses allowed;
  std::optional<proxy::Address> refused;
  for (const proxy::Address& address : addresses) {
    const policy::AddressKind kind = policy::classify_address(address, *own);
    if (!policy::allows_address(rules_, destination.host, address, kind)) {
      refused = refused.value_or(address);
      continue;
    }
    const bool is_elsewhere =
        kind == policy::AddressKind::public_internet || kind == policy::AddressKind::private_network;
    if (!is_elsewhere && is_cordons_port(destination.port, machine_->cordon_port)) {
      return forbid(fmt::format("A connection to {} was blocked.", destination.text()),
                    "That is Cordon's own port, which the proxy never reaches.");
    }
    allowed.push_back(address);
  }
  if (!refused || (!all_or_none && !allowed.empty())) return allowed;
  const std::string address = policy::address_text(*refused);
  return forbid(
      fmt::format("A connection to {} was blocked, because {} is private or this machine's own.",
                  destination.host, address),
      ask_the_operator(policy::classify_address(*refused, *own) == policy::AddressKind::private_network
                           ? destination.host
                           : address));
}

std::unexpected<Refusal> Dialer::forbid(std::string evidence, std::string fix) {
  Refusal refusal{.message = evidence + " " + fix};
  blocked_.add({"HOST_NOT_ALLOWED", "error", std::move(evidence), std::move(fix)});
  return std::unexpected(std::move(refusal));
}

}  // namespace cordon::network
