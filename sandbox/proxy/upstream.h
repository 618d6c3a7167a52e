// The proxy that Cordon itself was told to use. All of it is pure.

#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/error.h"
#include "policy/hosts.h"
#include "sandbox/proxy/users_programs.h"

namespace cordon::proxy {

inline constexpr auto proxy_variable_names =
    std::to_array<std::string_view>({"http_proxy", "https_proxy", "all_proxy"});

struct Upstream {
  policy::Destination address;
  /// Its credentials as a whole header line, or empty.
  std::string headers;
};

/// Nothing for a direct connection. A variable that cannot be used is an error rather than a reason to go
/// direct, and the message never quotes it.
Result<std::optional<Upstream>> upstream_for(const Variables& daemon, const policy::Destination& destination,
                                             bool is_tunnel);

}  // namespace cordon::proxy
