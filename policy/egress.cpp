#include "policy/egress.h"

#include <algorithm>

namespace cordon::policy {
namespace {

bool operator_named(const EgressRules& rules, std::string_view host) {
  return std::ranges::count(rules.operator_hosts, host) > 0;
}

}  // namespace

HostVerdict judge_host(const EgressRules& rules, std::string_view host) {
  if (!operator_named(rules, host)) {
    if (is_loopback(host)) return HostVerdict::inside;
    const auto address = parse_address(host);
    if (address && classify_address(*address) != AddressKind::public_internet)
      return HostVerdict::needs_operator;
    const bool narrowed = !rules.operator_hosts.empty() && !operator_named(rules, every_public_host);
    if (narrowed && !allows_host(rules.operator_hosts, host)) return HostVerdict::needs_operator;
  }
  return rules.has_network && allows_host(rules.granted, host) ? HostVerdict::allowed
                                                               : HostVerdict::needs_grant;
}

bool allows_address(const EgressRules& rules, std::string_view host, const Address& address,
                    AddressKind kind) {
  if (kind == AddressKind::public_internet || operator_named(rules, address_text(address))) return true;
  if (!operator_named(rules, host)) return false;
  return kind == AddressKind::private_network || (kind == AddressKind::loopback && is_loopback(host));
}

}  // namespace cordon::policy
