// The little of DNS (RFC 1035) that it takes to answer for a name. All of it is pure.

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "policy/addresses.h"

namespace cordon::network {

struct NameQuery {
  /// As policy::parse_host() gives it. Empty where it is no host's name.
  std::string name;
  bool wants_ipv4 = false;
  /// The header and the question, which an answer repeats.
  std::string_view start;
};

/// Nothing for what is not one plain question.
std::optional<NameQuery> parse_name_query(std::string_view packet);

/// Without an address, it says that there is no such name.
std::string answer_name_query(const NameQuery& query, const std::optional<policy::Address>& ipv4);

}  // namespace cordon::network
