#include "policy/egress.h"

#include <algorithm>

namespace cordon::policy {
namespace {

bool operator_named(const EgressRules& rules, std::string_view host) {
  return std::ranges::count(rules.operator_hosts, host) > 0;
}

}  // namespace

HostVerdict judge_host(const EgressRules& rules, const Destination& destination) {
  if (rules.is_unfiltered) return HostVerdict::allowed;
  const std::string& host = destination.host;
  bool is_private_mirror = false;
  if (!operator_named(rules, host)) {
    const bool is_left_out = !rules.operator_hosts.empty() && !operator_named(rules, every_public_host) &&
                             !allows_host(rules.operator_hosts, host);
    const auto address = parse_address(host);
    const bool is_public =
        !is_loopback(host) && (!address || classify_address(*address) == AddressKind::public_internet);
    if (is_left_out || (!is_public && std::ranges::count(rules.users_own, destination) == 0))
      return is_loopback(host) ? HostVerdict::inside : HostVerdict::needs_operator;
    is_private_mirror = !is_public && std::ranges::count(rules.mirrors, destination) > 0;
  }
  if (rules.has_network && !is_private_mirror && allows_host(rules.granted, host))
    return HostVerdict::allowed;
  return std::ranges::count(rules.registries, destination) > 0 ? HostVerdict::downloads_only
                                                               : HostVerdict::needs_grant;
}

bool allows_address(const EgressRules& rules, const Destination& destination, const Address& address,
                    AddressKind kind) {
  if (rules.is_unfiltered || kind == AddressKind::public_internet ||
      operator_named(rules, address_text(address)))
    return true;
  if (kind != AddressKind::special && std::ranges::count(rules.users_own, destination) > 0) return true;
  if (!operator_named(rules, destination.host)) return false;
  return kind == AddressKind::private_network ||
         (kind == AddressKind::loopback && is_loopback(destination.host));
}

}  // namespace cordon::policy
