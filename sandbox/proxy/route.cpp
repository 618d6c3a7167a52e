#include "sandbox/proxy/route.h"

namespace cordon::proxy {
namespace {

Result<std::vector<Address>> addresses_of(const std::string& host) {
  if (const auto address = policy::parse_address(host)) return std::vector{*address};
  if (policy::is_loopback(host)) return std::vector(loopbacks.begin(), loopbacks.end());
  return resolve(host);
}

std::unexpected<NoRoute> unreachable(const policy::Destination& destination, std::string_view why) {
  return std::unexpected(NoRoute{fmt::format("{}: {}", destination.text(), why)});
}

/// With `all_or_none`, one forbidden address refuses them all.
std::expected<Route, NoRoute> keep_allowed(const policy::EgressRules& rules,
                                           const policy::Destination& destination,
                                           const std::vector<Address>& addresses, bool all_or_none) {
  using enum policy::AddressKind;
  const auto interfaces = own_addresses();
  if (!interfaces) return unreachable(destination, interfaces.error().message);
  Route route{.port = destination.port};
  std::optional<Address> refused;
  for (const Address& address : addresses) {
    const policy::AddressKind kind = policy::classify_address(address, *interfaces);
    if (!policy::allows_address(rules, destination, address, kind)) {
      refused = refused.value_or(address);
      continue;
    }
    route.is_local |= kind != public_internet && kind != private_network;
    route.addresses.push_back(address);
  }
  if (!refused || (!all_or_none && !route.addresses.empty())) return route;
  const std::string address = policy::address_text(*refused);
  return std::unexpected(NoRoute{
      fmt::format("A connection to {} was blocked, because {} is private or this machine's own.",
                  destination.host, address),
      left_to_the_operator(
          policy::classify_address(*refused, *interfaces) == private_network ? destination.host : address)
          .fix});
}

}  // namespace

NoRoute left_to_the_operator(std::string_view host) {
  return {
      fmt::format("A connection to {} was blocked.", host),
      fmt::format("No grant can allow this. Only the operator can, by starting Cordon with --allow-host {}.",
                  host)};
}

NoRoute cordons_own_port(const policy::Destination& destination) {
  return {fmt::format("A connection to {} was blocked.", destination.text()),
          "That is Cordon's own port, which the proxy never reaches."};
}

std::expected<Route, NoRoute> find_route(const policy::EgressRules& rules, const Variables& variables,
                                         const policy::Destination& destination, bool is_tunnel) {
  const auto chosen = upstream_for(variables, destination, is_tunnel);
  if (!chosen) return std::unexpected(NoRoute{chosen.error().message, "Only the operator can change it."});
  const std::optional<Upstream>& upstream = *chosen;

  // Behind a proxy, outside names often resolve only there.
  const auto resolved = addresses_of(destination.host);
  if (!resolved && !upstream) return unreachable(destination, resolved.error().message);
  Route route =
      TRY(keep_allowed(rules, destination, resolved.value_or(std::vector<Address>()), upstream.has_value()));
  if (!upstream) return route;
  auto addresses = addresses_of(upstream->address.host);
  if (!addresses) return unreachable(destination, "the machine's own proxy: " + addresses.error().message);
  return Route{std::move(*addresses), upstream->address.port, upstream->headers, route.is_local};
}

}  // namespace cordon::proxy
