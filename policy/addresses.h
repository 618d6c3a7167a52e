// Parses IP addresses, and tells public ones from those of this machine and of private networks.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace cordon::policy {

/// An IPv6 address in network order. An IPv4 address is held in its mapped form, ::ffff:a.b.c.d.
using Address = std::array<uint8_t, 16>;

/// Takes every spelling that the C library does, such as "127.1", "0x7f000001" and "::ffff:7f00:1", but no
/// brackets, zone or white space.
std::optional<Address> parse_address(std::string_view text);

/// The canonical form of an address, which is what rules compare.
std::string address_text(const Address& address);

/// Whether `range`, such as "10.0.0.0/8" or "fc00::/7", is well formed and holds the address.
bool is_in_range(const Address& address, std::string_view range);

enum class AddressKind {
  public_internet,
  loopback,
  /// Of one of this machine's interfaces.
  own,
  private_network,
  /// Link-local, multicast, reserved, or a translated form of an address that is not public.
  special,
};

AddressKind classify_address(const Address& address, std::span<const Address> own = {});

}  // namespace cordon::policy
