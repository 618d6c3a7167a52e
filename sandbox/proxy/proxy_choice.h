// Whether a connection goes through the proxy that Cordon itself was told to use. This one rule serves the
// commands' proxy and every request that Cordon makes on its own.

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "policy/hosts.h"
#include "sandbox/proxy/users_programs.h"

namespace cordon::proxy {

struct ProxyVariable {
  /// In lower case.
  std::string_view name;
  std::string url;
};

/// Nothing for a direct connection: no variable is set, `no_proxy` names the host, or the host is this
/// machine, which a proxy would take for its own. Each variable counts in lower case, and else in upper case.
std::optional<ProxyVariable> choose_proxy(const Variables& variables, const policy::Destination& destination,
                                          bool is_tunnel);

/// The proxy for an http or https URL with no user in it, or empty. libcurl has rules of its own, so give it
/// this as CURLOPT_PROXY, with an empty CURLOPT_NOPROXY.
std::string proxy_for_url(const Variables& variables, std::string_view url);

/// Those of this process's variables that the rule reads.
Variables own_proxy_variables();

}  // namespace cordon::proxy
