#include "commands/layers/network/dns.h"

#include "policy/hosts.h"

namespace cordon::network {
namespace {

using namespace std::string_view_literals;

constexpr size_t header_bytes = 12;
constexpr size_t max_label_bytes = 63;
/// The type A, and the class IN.
constexpr std::string_view ipv4_question = "\0\1\0\1"sv;

}  // namespace

std::optional<NameQuery> parse_name_query(std::string_view packet) {
  constexpr unsigned answer_and_opcode = 0xF8;
  if (packet.size() <= header_bytes || (packet[2] & answer_and_opcode) != 0 ||
      packet.substr(4, 2) != "\0\1"sv)
    return std::nullopt;
  std::string name;
  size_t at = header_bytes;
  for (size_t size = 0; at < packet.size() && (size = static_cast<uint8_t>(packet[at])) != 0;
       at += 1 + size) {
    if (size > max_label_bytes) return std::nullopt;
    name.append(packet.substr(at + 1, size)).append(".");
  }
  const size_t end = at + 1 + ipv4_question.size();
  if (end > packet.size()) return std::nullopt;
  return NameQuery{policy::parse_host(name).value_or(""), packet.substr(at + 1).starts_with(ipv4_question),
                   packet.substr(0, end)};
}

std::string answer_name_query(const NameQuery& query, const std::optional<policy::Address>& ipv4) {
  constexpr char answer_with_authority = '\x84';
  constexpr char recursion_wanted = 1;
  constexpr char found = '\x80';
  constexpr char no_such_name = '\x83';
  const bool has_record = ipv4 && query.wants_ipv4;
  std::string packet(query.start);
  packet[2] = static_cast<char>(answer_with_authority | (packet[2] & recursion_wanted));
  packet[3] = ipv4 ? found : no_such_name;
  packet.replace(6, 6, has_record ? "\0\1\0\0\0\0"sv : "\0\0\0\0\0\0"sv);
  if (!has_record) return packet;
  // A pointer to the question's name, no time in a cache, and four bytes of address.
  return packet.append("\xC0\x0C")
      .append(ipv4_question)
      .append("\0\0\0\0\0\4"sv)
      .append(ipv4->end() - 4, ipv4->end());
}

}  // namespace cordon::network
