#include "sandbox/proxy/proxy_choice.h"

#include <algorithm>
#include <cstdlib>

#include "base/text.h"
#include "policy/addresses.h"

namespace cordon::proxy {
namespace {

std::string_view either_case(const Variables& variables, std::string_view name) {
  for (const std::string& spelling : {std::string(name), to_upper(name)}) {
    const auto found = variables.find(spelling);
    if (found != variables.end() && !trim(found->second).empty()) return trim(found->second);
  }
  return {};
}

/// An entry of NO_PROXY: "*", a range, or an address or a domain with an optional port.
bool exempts(std::string_view entry, const policy::Destination& destination) {
  if (entry == "*") return true;
  const auto address = policy::parse_address(destination.host);
  if (entry.contains('/')) return address && policy::is_in_range(*address, entry);
  if (const auto bare = policy::parse_address(entry)) return address == bare;
  entry.remove_prefix(std::min(entry.find_first_not_of("*."), entry.size()));
  const auto named = policy::parse_destination(entry, destination.port);
  return named && named->port == destination.port &&
         (destination.host == named->host || destination.host.ends_with("." + named->host));
}

}  // namespace

std::optional<ProxyVariable> choose_proxy(const Variables& variables, const policy::Destination& destination,
                                          bool is_tunnel) {
  std::string_view name = is_tunnel ? "https_proxy" : "http_proxy";
  if (either_case(variables, name).empty()) name = "all_proxy";
  const std::string_view url = either_case(variables, name);
  if (url.empty() || policy::is_loopback(destination.host)) return std::nullopt;
  for (const std::string_view part : split(either_case(variables, "no_proxy"), ',')) {
    for (const std::string_view entry : split(part, ' ')) {
      if (exempts(entry, destination)) return std::nullopt;
    }
  }
  return ProxyVariable{name, std::string(url)};
}

std::string proxy_for_url(const Variables& variables, std::string_view url) {
  const bool is_tunnel = to_lower(url).starts_with("https:");
  const uint16_t port = is_tunnel ? policy::https_port : policy::http_port;
  std::string_view site = url.substr(url.find("//") + 2);
  site = site.substr(0, site.find_first_of("/?"));
  // libcurl takes a few hosts that commands may not name, such as an address with a zone.
  const policy::Destination destination =
      policy::parse_destination(site, port)
          .value_or(policy::Destination{to_lower(site.substr(0, site.rfind(':'))), port});
  return choose_proxy(variables, destination, is_tunnel).value_or(ProxyVariable()).url;
}

Variables own_proxy_variables() {
  Variables variables;
  for (const char* name : {"http_proxy", "https_proxy", "all_proxy", "no_proxy"}) {
    for (const std::string& spelling : {std::string(name), to_upper(name)}) {
      if (const char* value = std::getenv(spelling.c_str())) variables[spelling] = value;
    }
  }
  return variables;
}

}  // namespace cordon::proxy
