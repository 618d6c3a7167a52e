#include "commands/layers/network/proxy_variables.h"

#include <algorithm>
#include <array>

#include "base/crypto.h"
#include "base/text.h"
#include "policy/addresses.h"
#include "policy/hosts.h"

namespace cordon::network {
namespace {

constexpr auto proxy_names = std::to_array<std::string_view>({"http_proxy", "https_proxy", "all_proxy"});

/// Programs disagree about the case of these names.
void set_both_cases(Variables& variables, std::string_view name, const std::string& value) {
  variables[std::string(name)] = value;
  variables[to_upper(name)] = value;
}

std::string_view either_case(const Variables& variables, std::string_view name) {
  for (const std::string& spelling : {std::string(name), to_upper(name)}) {
    const auto found = variables.find(spelling);
    if (found != variables.end() && !trim(found->second).empty()) return trim(found->second);
  }
  return {};
}

/// An entry of NO_PROXY: "*", a range, or an address or a domain with an optional port.
bool exempts(std::string_view entry, const proxy::Destination& destination) {
  if (entry == "*") return true;
  const auto address = policy::parse_address(destination.host);
  if (entry.contains('/')) return address && policy::is_in_range(*address, entry);
  if (const auto bare = policy::parse_address(entry)) return address == bare;
  entry.remove_prefix(std::min(entry.find_first_not_of("*."), entry.size()));
  const auto named = proxy::parse_authority(entry, destination.port);
  const auto host = named ? policy::parse_host(named->host) : std::nullopt;
  return host && named->port == destination.port &&
         (destination.host == *host || destination.host.ends_with("." + *host));
}

std::optional<Upstream> parse_upstream(std::string_view url) {
  if (const size_t scheme = url.find("://"); scheme != std::string_view::npos) {
    if (!equals_ignoring_case(url.substr(0, scheme), "http")) return std::nullopt;
    url.remove_prefix(scheme + 3);
  }
  std::string headers;
  if (const size_t at = url.rfind('@'); at != std::string_view::npos) {
    const std::string_view user = url.substr(0, at);
    headers = fmt::format("Proxy-Authorization: Basic {}\r\n",
                          to_base64(percent_decode(user) + (user.contains(':') ? "" : ":")));
    url.remove_prefix(at + 1);
  }
  auto address = proxy::parse_authority(url.substr(0, url.find('/')), 80);
  if (!address) return std::nullopt;
  return Upstream{std::move(*address), std::move(headers)};
}

}  // namespace

void point_at_proxy(Variables& variables, uint16_t port, bool has_network) {
  // all_proxy is http too: some clients refuse to start on a socks5 URL without an optional package.
  const std::string url = fmt::format("http://127.0.0.1:{}", port);
  for (const std::string_view name : proxy_names) set_both_cases(variables, name, url);
  set_both_cases(variables, "no_proxy", "localhost,.localhost,127.0.0.1,0.0.0.0,::1");

  // These make programs print a notice, which an offline build need not see.
  if (!has_network) return;
  variables["NODE_USE_ENV_PROXY"] = "1";
  // The JVM leaves loopback direct by itself. The last two make Maven 3.9 and 4 heed the others.
  std::string& java = variables["JAVA_TOOL_OPTIONS"];
  java += fmt::format(
      "{0}-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={1} -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort={1} "
      "-Daether.connector.http.useSystemProperties=true -Daether.transport.apache.useSystemProperties=true",
      java.empty() ? "" : " ", port);
}

Variables shareable_proxy_variables(const Variables& daemon) {
  Variables shared;
  for (const auto& [name, value] : daemon) {
    const std::string lower = to_lower(name);
    if ((lower == "no_proxy" || std::ranges::count(proxy_names, lower) > 0) && !value.contains('@'))
      shared.emplace(name, value);
  }
  return shared;
}

Result<std::optional<Upstream>> upstream_for(const Variables& daemon, const proxy::Destination& destination,
                                             bool is_tunnel) {
  std::string_view name = is_tunnel ? "https_proxy" : "http_proxy";
  if (either_case(daemon, name).empty()) name = "all_proxy";
  const std::string_view url = either_case(daemon, name);
  if (url.empty()) return std::nullopt;
  for (const std::string_view part : split(either_case(daemon, "no_proxy"), ',')) {
    for (const std::string_view entry : split(part, ' ')) {
      if (exempts(entry, destination)) return std::nullopt;
    }
  }
  auto upstream = parse_upstream(url);
  if (!upstream) {
    return fail(Code::invalid_argument,
                "Cordon's own {} is not of the form http://[USER:PASSWORD@]HOST:PORT, the one kind of proxy "
                "that it can chain to.",
                name);
  }
  return upstream;
}

}  // namespace cordon::network
