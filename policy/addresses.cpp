#include "policy/addresses.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"

namespace cordon::policy {
namespace {

constexpr size_t ipv4_offset = 12;

Address mapped_ipv4(const void* four_bytes) {
  Address address{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  std::memcpy(&address[ipv4_offset], four_bytes, 4);
  return address;
}

struct AddressRange {
  std::string_view range;
  AddressKind kind;
};

/// The first match counts, and an address that matches none is special.
constexpr auto address_ranges = std::to_array<AddressRange>({
    {"127.0.0.0/8", AddressKind::loopback},
    {"::1/128", AddressKind::loopback},

    // Clouds' metadata services that lie outside the link-local range.
    {"100.100.100.200/32", AddressKind::special},
    {"168.63.129.16/32", AddressKind::special},
    {"fd00:ec2::/32", AddressKind::special},

    {"10.0.0.0/8", AddressKind::private_network},
    {"100.64.0.0/10", AddressKind::private_network},
    {"172.16.0.0/12", AddressKind::private_network},
    {"192.168.0.0/16", AddressKind::private_network},
    {"198.18.0.0/15", AddressKind::private_network},
    {"fc00::/7", AddressKind::private_network},

    {"0.0.0.0/8", AddressKind::special},        // Linux delivers 0.0.0.0 to this machine
    {"169.254.0.0/16", AddressKind::special},   // link-local
    {"192.0.0.0/24", AddressKind::special},     // protocol assignments
    {"192.0.2.0/24", AddressKind::special},     // documentation
    {"192.88.99.0/24", AddressKind::special},   // 6to4 relays
    {"198.51.100.0/24", AddressKind::special},  // documentation
    {"203.0.113.0/24", AddressKind::special},   // documentation
    {"224.0.0.0/3", AddressKind::special},      // multicast, reserved and broadcast
    {"2001::/23", AddressKind::special},        // protocol assignments, Teredo among them
    {"2001:db8::/32", AddressKind::special},    // documentation
    {"3fff::/20", AddressKind::special},        // documentation

    {"0.0.0.0/0", AddressKind::public_internet},
    {"2000::/3", AddressKind::public_internet},
});

/// The IPv4 address that a NAT64 or 6to4 gateway would deliver to.
std::optional<Address> translated_address(const Address& address) {
  if (is_in_range(address, "64:ff9b::/96")) return mapped_ipv4(&address[ipv4_offset]);
  if (is_in_range(address, "2002::/16")) return mapped_ipv4(&address[2]);
  return std::nullopt;
}

}  // namespace

std::optional<Address> parse_address(std::string_view text) {
  // inet_aton would stop at a space and ignore the rest.
  if (text.find_first_not_of("0123456789abcdefABCDEFxX.:") != std::string_view::npos) return std::nullopt;
  const std::string terminated(text);
  if (Address address{}; ::inet_pton(AF_INET6, terminated.c_str(), address.data()) == 1) return address;
  if (in_addr address{}; ::inet_aton(terminated.c_str(), &address) == 1) return mapped_ipv4(&address);
  return std::nullopt;
}

std::string address_text(const Address& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (address == mapped_ipv4(&address[ipv4_offset]))
    return ::inet_ntop(AF_INET, &address[ipv4_offset], text.data(), text.size());
  return ::inet_ntop(AF_INET6, address.data(), text.data(), text.size());
}

bool is_in_range(const Address& address, std::string_view range) {
  const size_t slash = range.find('/');
  if (slash == std::string_view::npos) return false;
  const auto first = parse_address(range.substr(0, slash));
  const auto length = parse_integer<uint8_t>(range.substr(slash + 1));
  if (!first || !length) return false;
  const size_t bits = *length + (range.contains(':') ? 0 : 8 * ipv4_offset);
  if (bits > 8 * address.size()) return false;
  for (size_t bit = 0; bit < bits; ++bit) {
    if (((address[bit / 8] ^ (*first)[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

AddressKind classify_address(const Address& address, std::span<const Address> own) {
  const auto* const known = std::ranges::find_if(
      address_ranges, [&](const AddressRange& entry) { return is_in_range(address, entry.range); });
  const AddressKind kind = known == address_ranges.end() ? AddressKind::special : known->kind;
  if (kind != AddressKind::loopback && std::ranges::count(own, address) > 0) return AddressKind::own;
  const auto inner = translated_address(address);
  if (!inner) return kind;
  return classify_address(*inner, own) == AddressKind::public_internet ? AddressKind::public_internet
                                                                       : AddressKind::special;
}

}  // namespace cordon::policy
